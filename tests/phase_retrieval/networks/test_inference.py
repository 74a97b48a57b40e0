import pytest
import torch

from phase_retrieval.networks import inference
from phase_retrieval.networks.inference import Restorer, level
from phase_retrieval.networks.unet import UNet

CPU = torch.device("cpu")


@pytest.mark.parametrize(("width", "millions"), [(16, 2.2), (64, 34.6)])
def test_parameter_counts(width, millions):
    with torch.device("meta"):
        assert round(sum(p.numel() for p in UNet(1, 1, width).parameters()) / 1e6, 1) == millions


@pytest.mark.parametrize("shape", [(2, 3), (17, 50), (48, 32)])
def test_any_size_and_any_units(shape, image, shipped):
    restore, x = Restorer(shipped["dnn1"], CPU), image(*shape)
    assert restore(x).shape == shape
    torch.testing.assert_close(restore(x / 1024) * 1024, restore(x))


@pytest.mark.parametrize(("bfloat16", "grey_levels"), [(False, 0.01), (True, 2)])
def test_folding_and_precision_keep_the_trained_function(bfloat16, grey_levels, image, shipped, monkeypatch):
    if bfloat16 and not inference.runs_in_bfloat16(UNet(1, 1, 1), CPU):
        pytest.skip("no bfloat16 hardware")
    monkeypatch.setattr(inference, "runs_in_bfloat16", lambda module, device: bfloat16)
    plain, x = UNet(1, 1).eval().requires_grad_(False), image(48, 48)
    plain.load_state_dict(shipped["dnn1"].weights)
    expected = ((plain(x[None, None] / level(x) - 1)[0, 0] + 1) * level(x)).clamp(min=0)
    assert (expected - x).abs().max() > 5
    torch.testing.assert_close(Restorer(shipped["dnn1"], CPU)(x), expected, atol=grey_levels, rtol=0)
