"""Upgrade the FETCH policies and SMART agents that earlier releases saved or pickled."""

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy

from featwright.errors import InputError

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, Any]

# The inputs and outputs of the layers that read the graph and the critic.
_LAYERS_NEW_IN_POLICY_2 = {
    "encoder.concepts": (16, 64),
    "pointer.kinship": (6, 24),
    "decoder.credit": (64, 1),
}
# The layer that reads each action's gain to a linear model.
_LAYERS_NEW_IN_POLICY_3 = {"decoder.gains": (64, 5)}


def upgrade_agent(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """The same file in today's format. One of any other kind or format is returned as it is."""
    match header["kind"], header["version"]:
        case "FETCH policy", 1:
            blank = _blank_layers(_LAYERS_NEW_IN_POLICY_2)
            return upgrade_agent(header | {"version": 2}, blank | arrays)
        case "FETCH policy", 2:
            return header | {"version": 3}, _blank_layers(_LAYERS_NEW_IN_POLICY_3) | arrays
        case "SMART agent", 1:
            return _agent_that_chooses("classes", header), arrays
        case "SMART agent", 2:
            return _agent_that_chooses("features", header), arrays
    return header, arrays


def _blank_layers(shapes: Mapping[str, tuple[int, int]]) -> Arrays:
    """At zero they have no effect, so the policy acts as it always did."""
    arrays: Arrays = {}
    for name, (inputs, outputs) in shapes.items():
        arrays[f"{name}.weight"] = np.zeros((inputs, outputs), np.float32)
        arrays[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return arrays


def _agent_that_chooses(actions: str, header: Header) -> Header:
    """Before format 3, the format's number told the two kinds of agent apart."""
    return header | {"version": 3, "metadata": header["metadata"] | {"chooses": actions}}


def pickled_agent(class_name: str, state: Mapping[str, Any]) -> bytes:
    """The file that a release would have saved for an agent that it pickled.

    Args:
        class_name: "Policy", "QNetwork" or "FeatureNetwork".
        state: The pickled `__dict__`.
    """
    arrays = {name: np.array(array, order="C") for name, array in state["weights"].items()}
    match class_name:
        case "Policy":
            kind, version = "FETCH policy", 2 if "decoder.credit.weight" in arrays else 1
        case "QNetwork":
            kind, version = "SMART agent", 1
        case "FeatureNetwork":
            kind, version = "SMART agent", 2
        case _:
            raise InputError(f"No release of Featwright had an agent of the class {class_name!r}.")
    metadata = {name: value for name, value in state.items() if name != "weights"}
    header = {"kind": kind, "version": version, "metadata": metadata}
    return safetensors.numpy.save(arrays, {"featwright": json.dumps(header)})
