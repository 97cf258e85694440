"""What the pre-training of both learners shares: its settings, its draws and its checkpoint."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from featwright.errors import InputError, check_count, check_share
from featwright.papers.fetch.policy import Policy
from featwright.papers.smart.feature_agent import FeatureNetwork
from featwright.papers.weights import FORMATS, PROGRESS
from featwright.search.problem import Problem


@dataclass(frozen=True)
class PretrainingSettings:
    """The settings of `featwright pretrain`.

    Attributes:
        lessons: Tables drawn for the kernel to teach FETCH on, or for SMART to play an episode on.
        steps: Steps of FETCH's imitation, or of SMART's learning from its episodes.
        epochs: Epochs of PPO. This and the next two are for FETCH alone.
        tables: Tables drawn for each epoch, whose rewards are summed.
        workers: Episodes on each of them.
        generated: The share of drawn tables that are generated, and not from the folder.
        seed: The seed of every draw.
    """

    lessons: int = 100
    steps: int = 1000
    epochs: int = 30
    tables: int = 3
    workers: int = 6
    generated: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        for setting in ("lessons", "steps", "epochs", "seed"):
            check_count(setting, getattr(self, setting), least=0)
        check_count("tables", self.tables, least=1)
        check_count("workers", self.workers, least=2)
        check_share("generated", self.generated)


class Checkpoint:
    """A run's folder, with a file for each drawn table's lessons and one for its progress.

    Files are named after the settings that they depend on, so a run never resumes from another's.
    """

    def __init__(
        self, folder: Path, lessons: Mapping[str, Any], training: Mapping[str, Any]
    ) -> None:
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        self._folder, self._prefix = folder, f"lessons-{_digest(lessons)}"
        self.progress = folder / f"progress-{_digest({**lessons, **training})}.safetensors"

    def lessons(self, number: int) -> Path:
        return self._folder / f"{self._prefix}-{number}.safetensors"

    @property
    def is_started(self) -> bool:
        return self.lessons(0).exists() or self.progress.exists()

    def remove(self) -> None:
        """Remove this run's files, and then the folder if nothing else is in it."""
        for path in (self.progress, *self._folder.glob(f"{self._prefix}-*.safetensors")):
            path.unlink(missing_ok=True)
        if not any(self._folder.iterdir()):
            self._folder.rmdir()


def _digest(settings: Mapping[str, Any]) -> str:
    text = json.dumps([FORMATS[PROGRESS], settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@dataclass
class Pretrainer(ABC):
    """One run. Every stage is seeded by its number, so a resumed run ends as an unbroken one does.

    Attributes:
        folder: Where the checkpoint is kept.
        show: Receives the phase, how much of it is done, how much there is, and the last record.
    """

    corpus: Mapping[str, Problem]
    settings: PretrainingSettings
    folder: Path
    show: Callable[[str, int, int, str], None]
    n_jobs: int | None = None
    checkpoint: Checkpoint = field(init=False)

    @abstractmethod
    def run(self) -> Policy | FeatureNetwork: ...

    def _draw_settings(self) -> dict[str, Any]:
        """All that decides which tables are drawn."""
        tables = {name: (len(each.data), each.data.usable) for name, each in self.corpus.items()}
        return {"corpus": tables, "generated": self.settings.generated, "seed": self.settings.seed}
