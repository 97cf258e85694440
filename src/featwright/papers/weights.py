"""An agent's arrays in a safetensors file, with one JSON header that says what they are."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from featwright.atomic_write import atomic_path
from featwright.errors import InputError

Weights: TypeAlias = dict[str, NDArray[Any]]

_HEADER = "featwright"


def save_weights(
    path: str | PathLike[str],
    weights: Mapping[str, Any],
    *,
    kind: str,
    version: int,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Write the file whole or not at all. `kind` names the agent, as in "FETCH policy"."""
    header = json.dumps({"kind": kind, "version": version, "metadata": dict(metadata or {})})
    arrays = {name: np.array(array, order="C") for name, array in weights.items()}
    with atomic_path(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {_HEADER: header}))


def load_weights(
    path: str | PathLike[str], *, kind: str, version: int, oldest: int | None = None
) -> tuple[Weights, dict[str, Any]]:
    """The arrays and the metadata, with its "version", of a file from `oldest` to `version`."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}, which should hold a {kind}.")
    try:
        with safetensors.safe_open(str(path), "np") as file:
            header = json.loads((file.metadata() or {})[_HEADER])
            found, written, metadata = header["kind"], header["version"], dict(header["metadata"])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} saved by Featwright.") from error
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    if written not in range(oldest or version, version + 1):
        raise InputError(
            f"{path} is a {kind} of format {written}, and this Featwright writes format {version}. "
            "Use the release that wrote it, or train it again."
        )
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path} is damaged: some of its weights are not finite.")
    return weights, metadata | {"version": written}


def check_shapes(
    path: str | PathLike[str], weights: Mapping[str, Any], expected: Mapping[str, Any]
) -> None:
    """Refuse weights that lack one of the `expected` arrays, or hold it in another shape."""
    for name, array in expected.items():
        if name not in weights or weights[name].shape != array.shape:
            raise InputError(f"{path} is damaged: it needs {name!r} with shape {array.shape}.")
