"""A pre-training's folder: each lesson as it is made, and how far the training has come."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from featwright.errors import InputError
from featwright.papers.fetch.experience import Lesson
from featwright.papers.fetch.state import FORBIDDEN, Observation, State
from featwright.papers.smart.feature_dqn import Step
from featwright.papers.weights import EPISODE, FORMATS, LESSONS, PROGRESS, Weights, WeightsFile

_ARRAYS = (*Observation._fields, "roles", "prior", "best", "actions")
# Lessons are saved in 16 bits, which cannot hold FORBIDDEN.
_HALF_FLOAT_FORBIDDEN = -1000


@dataclass
class Progress:
    """`curve` has a record for each finished stage, so its length says where to go on."""

    weights: Weights
    moments: Sequence[Any] = ()
    curve: list[dict[str, Any]] = field(default_factory=list)


class Checkpoint:
    """Files are named after what they depend on, so a run never resumes from another's."""

    def __init__(
        self, folder: Path, lessons: Mapping[str, Any], training: Mapping[str, Any]
    ) -> None:
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
        self._folder, self._prefix = folder, f"lessons-{_digest(lessons)}"
        self._progress = folder / f"progress-{_digest({**lessons, **training})}.safetensors"

    def progress(self) -> Progress | None:
        if not self._progress.exists():
            return None
        file = WeightsFile.load(self._progress, PROGRESS)
        arrays, metadata = file.arrays, file.metadata
        moments = [arrays.pop(f"moment.{place}") for place in range(metadata["moments"])]
        return Progress(arrays, moments, metadata["curve"])

    def save_progress(self, progress: Progress) -> None:
        moments = {f"moment.{place}": array for place, array in enumerate(progress.moments)}
        metadata = {"moments": len(moments), "curve": progress.curve}
        arrays = progress.weights | moments
        WeightsFile(PROGRESS, arrays, metadata).save(self._progress)

    def has_lessons(self, number: int) -> bool:
        return self._lessons(number).exists()

    def save_lessons(self, number: int, lessons: Sequence[Lesson]) -> None:
        arrays = {
            f"{place}.{name}": np.maximum(array, _HALF_FLOAT_FORBIDDEN).astype(np.float16)
            for place, (state, *taught) in enumerate(lessons)
            for name, array in zip(
                _ARRAYS, (*state.observation, state.roles, state.prior, *taught), strict=True
            )
        }
        WeightsFile(LESSONS, arrays).save(self._lessons(number))

    def lessons(self, number: int) -> list[Lesson]:
        arrays = WeightsFile.load(self._lessons(number), LESSONS).arrays
        lessons = []
        for place in range(len(arrays) // len(_ARRAYS)):
            *seen, roles, prior, best, actions = (
                arrays[f"{place}.{name}"].astype(np.float32) for name in _ARRAYS
            )
            prior[prior == _HALF_FLOAT_FORBIDDEN] = FORBIDDEN
            lessons.append(Lesson(State(Observation(*seen), roles, prior), best, actions))
        return lessons

    def save_steps(self, number: int, steps: Sequence[Step]) -> None:
        """A lesson of SMART's is one episode."""
        arrays = {name: np.array([getattr(each, name) for each in steps]) for name in Step._fields}
        WeightsFile(EPISODE, arrays).save(self._lessons(number))

    def steps(self, number: int) -> list[Step]:
        arrays = WeightsFile.load(self._lessons(number), EPISODE).arrays
        return [*map(Step, *(arrays[name] for name in Step._fields))]

    def remove(self) -> None:
        """Only this run's files, and then the folder if nothing else is in it."""
        for path in (self._progress, *self._folder.glob(f"{self._prefix}-*.safetensors")):
            path.unlink(missing_ok=True)
        if not any(self._folder.iterdir()):
            self._folder.rmdir()

    def _lessons(self, number: int) -> Path:
        return self._folder / f"{self._prefix}-{number}.safetensors"


def _digest(settings: Mapping[str, Any]) -> str:
    text = json.dumps([FORMATS[PROGRESS], settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]
