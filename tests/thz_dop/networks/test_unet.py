import pytest
import torch

import thz_plain
from thz_dop.methods.optimisation.estimator import network_input
from thz_dop.networks import components
from thz_dop.networks.components import principal_components
from thz_dop.networks.unet import NETWORKS, Architecture, UNet

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("name", "count"),
    [("unet", 640_189), ("unet_skip", 1_026_133), ("unet_bottleneck", 1_611_458), ("proposed", 2_203_010)],
)
def test_parameter_counts_are_the_authors(name, count):
    assert sum(weight.numel() for weight in UNet(182, 5, NETWORKS[name]).parameters()) == count


@pytest.mark.parametrize("band_limited", [True, False])
def test_output_and_gradients_match_the_plain_network(scan, band_limited, monkeypatch):
    monkeypatch.setitem(components.STRIP_PIXELS, "cpu", 700)  # several strips, the last one short
    torch.manual_seed(0)
    x = network_input(scan).flatten(0, 1)[None].repeat(1, 1, 4, 3)[..., :67, :61]
    x = x * torch.rand(67, 61) if band_limited else x + torch.randn_like(x)
    architecture = Architecture((6, 4, 8, 10), 7)
    plain, fast = thz_plain.unet(91, *architecture).double(), UNet(182, 5, architecture)
    pairs = list(zip(fast.parameters(), plain.parameters(), strict=True))
    for mine, theirs in pairs:
        theirs.data += 0.1 * torch.randn_like(theirs)  # so that biases and the non-local blocks count
        mine.data.copy_(theirs.view_as(mine))

    factored = principal_components(x, CPU)
    assert len(factored.variance) < 50 if band_limited else len(factored.variance) == 182
    u, expected = fast.from_components(factored).sigmoid(), plain(x.double())
    torch.testing.assert_close(u, expected.float(), atol=1e-4, rtol=0)
    torch.testing.assert_close(fast(x).sigmoid(), u, atol=1e-4, rtol=0)

    ((u + expected) * torch.randn_like(u)).sum().backward()
    for mine, theirs in pairs:
        gradient = torch.zeros_like(mine) if mine.grad is None else mine.grad
        assert (gradient.flatten() - theirs.grad.flatten()).norm() < 2e-3 * theirs.grad.norm() + 1e-3


def test_bfloat16_stays_close_to_float32(scan):
    torch.manual_seed(0)
    x, network = network_input(scan).flatten(0, 1)[None].repeat(1, 1, 2, 2), UNet(182, 5, NETWORKS["unet"])
    factored = principal_components(x, CPU)
    half = network.from_components(factored.to(torch.bfloat16)).sigmoid()
    full = network.from_components(factored).sigmoid()
    assert half.dtype == torch.float32
    assert 0 < (half - full).abs().mean() < 0.01
