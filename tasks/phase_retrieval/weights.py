"""Network weights as safetensors files: a folder with one for each network."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from phase_retrieval.network import DESIGNS, FIRST_KERNEL, Weights

SHIPPED = Path(__file__).with_name("pretrained")


def file_name(network: str) -> str:
    return f"{network}.safetensors"


def save_weights(weights: Weights, path: Path) -> None:
    path.write_bytes(save(weights))  # save_file would leave it readable by its owner alone


def load_weights(folder: Path, network: str) -> Weights:
    """Read one network, of any width, and check it against its design."""
    path = folder / file_name(network)
    if not path.is_file():
        raise ValueError(f"weights must be a folder that holds {path.name}, got {folder}")
    try:
        weights = load_file(path)
    except SafetensorError as error:
        raise ValueError(f"cannot read {path} as safetensors (pickles are never loaded): {error}") from None
    first = weights.get(FIRST_KERNEL, torch.empty(0))
    if first.ndim != 4 or not first.numel():
        raise ValueError(f"weights must hold the U-net's 4-D kernel {FIRST_KERNEL}, got none in {path}")
    with torch.device("meta"):
        expected = DESIGNS[network](len(first)).state_dict()
    for key in [*expected, *weights]:
        want, got = (
            tuple(tensors[key].shape) if key in tensors else "absent" for tensors in (expected, weights)
        )
        if want != got:
            raise ValueError(
                f"in a {network} of width {len(first)}, {key} must be {want}, got {got} in {path}"
            )
        if not weights[key].float().isfinite().all():
            raise ValueError(f"weights must be finite, got NaN or infinity in {key} of {path}")
    return weights
