"""Save and load arrays as safetensors, with one JSON header that says what they are."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from featwright import pickling
from featwright.atomic_write import atomic_path
from featwright.errors import InputError
from featwright.migrations.agents import upgrade_agent

Weights: TypeAlias = dict[str, NDArray[Any]]

POLICY, AGENT = "FETCH policy", "SMART agent"
LESSONS, PROGRESS, EPISODE = "set of FETCH lessons", "FETCH checkpoint", "SMART episode"
# The format in which each kind of file is written. `migrations.agents` upgrades older ones.
FORMATS = {POLICY: 3, AGENT: 3, LESSONS: 3, PROGRESS: 2, EPISODE: 3}

_HEADER = "featwright"


@dataclass(frozen=True)
class WeightsFile:
    """A file's content. `name` is what errors call it."""

    kind: str
    arrays: Weights
    metadata: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""

    def to_bytes(self) -> bytes:
        header = {"kind": self.kind, "version": FORMATS[self.kind], "metadata": self.metadata}
        arrays = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays, {_HEADER: json.dumps(header)})

    def save(self, path: str | PathLike[str]) -> None:
        with atomic_path(path) as draft:
            draft.write_bytes(self.to_bytes())

    @classmethod
    def from_bytes(cls, content: bytes, kinds: tuple[str, ...], name: str) -> Self:
        """Read content of one of these kinds, in any format that a release wrote."""
        wanted = " or a ".join(kinds)
        try:
            arrays = safetensors.numpy.load(content)
            # The library gives the metadata of files only. It follows its own length, in 8 bytes.
            index = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            header, arrays = upgrade_agent(json.loads(index["__metadata__"][_HEADER]), arrays)
            kind, version, metadata = header["kind"], header["version"], dict(header["metadata"])
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            message = f"{name} is damaged, or is not a {wanted} saved by Featwright."
            raise InputError(message) from error
        if kind not in kinds:
            raise InputError(f"{name} holds a {kind}, not a {wanted}.")
        if version != FORMATS[kind]:
            raise InputError(
                f"{name} is a {kind} of format {version}, and this Featwright writes format "
                f"{FORMATS[kind]}. Use the release that wrote it, or train it again."
            )
        return cls(kind, arrays, metadata, name)

    @classmethod
    def load(cls, path: str | PathLike[str], kind: str) -> Self:
        if not Path(path).is_file():
            raise InputError(f"There is no file {path}, which should hold a {kind}.")
        try:
            file = cls.from_bytes(Path(path).read_bytes(), (kind,), str(path))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error}.") from error
        if not all(np.isfinite(array).all() for array in file.arrays.values()):
            raise InputError(f"{path} is damaged: some of its weights are not finite.")
        return file

    def weights_like(self, expected: Weights) -> Weights:
        """The arrays that `expected` names, which must have its shapes."""
        for key, array in expected.items():
            if key not in self.arrays or self.arrays[key].shape != array.shape:
                raise self.lacks(f"{key!r} with shape {array.shape}")
        return {key: self.arrays[key].astype(np.float32) for key in expected}

    def names(self, key: str) -> tuple[str, ...]:
        """A list of names in the metadata, such as those of a network's inputs."""
        names = self.metadata.get(key)
        is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if not names or not is_text or len(set(names)) < len(names):
            raise self.lacks(f"a list of distinct {key}")
        return tuple(names)

    def lacks(self, part: str) -> InputError:
        return InputError(f"{self.name} is damaged: it needs {part}.")


class SavableNetwork(ABC):
    """A network that a user can hold: a search's `agent_`, or a strategy's `policy`."""

    @abstractmethod
    def to_file(self) -> WeightsFile: ...

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that a strategy's `policy` can name."""
        self.to_file().save(path)

    def to_bytes(self) -> bytes:
        """The content of that file."""
        return self.to_file().to_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.agent, (self.to_bytes(),)
