"""Network weights as safetensors files: a folder with one for each role."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from phase_retrieval.networks.design import Design, FastNetwork, Network, Role, Weights, build, name_of

SHIPPED = Path(__file__).parents[1] / "pretrained"


def file_name(role: Role) -> str:
    return f"{role}.safetensors"


def save_weights(weights: Weights, path: Path) -> None:
    path.write_bytes(save(weights))  # save_file would leave it readable by its owner alone


def load_network(role: Role, design: Design, folder: Path = SHIPPED) -> Network:
    """Read one network's weights, and check them against its design. A shipped design takes their width."""
    path = folder / file_name(role)
    weights = _read(path)
    module, name = build(design, role), name_of(design)
    mismatch = _mismatch(module.state_dict(), weights)
    if mismatch and isinstance(module, FastNetwork) and (resized := module.resized(weights)):
        design = resized
        with torch.device("meta"):
            mismatch = _mismatch(build(design, role).state_dict(), weights)
    if mismatch:
        raise ValueError(
            f"in the network {name}, {mismatch} in {path}. Give the network and the parameters that the "
            "weights were trained with"
        )
    return Network(role, design, weights)


def _read(path: Path) -> Weights:
    if not path.is_file():
        raise ValueError(f"weights must be a folder that holds {path.name}, got {path.parent}")
    try:
        weights = load(path.read_bytes())
    except SafetensorError as error:
        raise ValueError(f"cannot read {path} as safetensors (pickles are never loaded): {error}") from None
    for key, tensor in weights.items():
        if not tensor.isfinite().all():
            raise ValueError(f"weights must be finite, got NaN or infinity in {key} of {path}")
    return weights


def _mismatch(expected: Weights, weights: Weights) -> str:
    for key in [*expected, *weights]:
        if (want := _shape(expected, key)) != (got := _shape(weights, key)):
            return f"{key} must be {want}, got {got}"
    return ""


def _shape(weights: Weights, key: str) -> str:
    return str(tuple(weights[key].shape)) if key in weights else "absent"
