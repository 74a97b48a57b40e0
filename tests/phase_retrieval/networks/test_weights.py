import pytest
import torch

from phase_retrieval.networks.unet import UNet
from phase_retrieval.networks.weights import SHIPPED, load_network, save_weights


def test_the_shipped_weights_fit_in_15_mb():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last.bias": torch.zeros(3)}, r"last.bias must be \(1,\), got \(3,\)"),
        ({"last.bias": None}, r"last.bias must be \(1,\), got absent"),
        ({"extra": torch.zeros(1)}, "extra must be absent"),
        ({"last.bias": torch.tensor([torch.nan])}, "must be finite"),
        ({"first.0.0.weight": torch.zeros(2, 2, 3, 3)}, r"must be \(2, 1, 3, 3\)"),
        ({"first.0.0.weight": None}, "first.0.0.weight must be .*, got absent"),
    ],
)
def test_wrong_tensors_are_named(change, message, tmp_path):
    weights = {key: x for key, x in (dict(UNet(1, 1, 2).state_dict()) | change).items() if x is not None}
    save_weights(weights, tmp_path / "dnn1.safetensors")
    with pytest.raises(ValueError, match=message):
        load_network("dnn1", UNet, tmp_path)


def test_pickles_and_missing_files_are_refused(tmp_path):
    torch.save(UNet(1, 1, 2).state_dict(), tmp_path / "dnn1.safetensors")
    with pytest.raises(ValueError, match="pickles are never loaded"):
        load_network("dnn1", UNet, tmp_path)
    with pytest.raises(ValueError, match=r"holds dnn2\.safetensors"):
        load_network("dnn2", UNet, tmp_path)
