"""Where a method's networks come from: training, saved weights, and a user's design."""

import math
import shutil

import pytest

from harness import InputError

# Batch norm outside the U-net's blocks, a view that needs plain strides, shared and unused weights.
AWKWARD = """
class Net(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(inputs, 4, 3, padding=1), nn.BatchNorm2d(4))
        self.inner = self.twin = nn.Conv2d(4, 4, 3, padding=1)
        self.unused = nn.Conv2d(4, 4, 3)
        self.last = nn.Conv2d(4, outputs, 1)

    def forward(self, x):
        features = self.twin(self.inner(self.first(x)).relu())
        return x[:, :1] + 0.01 * self.last(features.view(len(x), -1).view(features.shape))

def mine(in_channels, out_channels): return Net(in_channels, out_channels)
"""


@pytest.fixture
def photos(folder):
    return folder(*(f"{index}.png" for index in range(5)))


@pytest.mark.parametrize("design", ["shipped", "own"])
@pytest.mark.parametrize(("method", "role"), [("dir", "dnn2"), ("prdeep", "denoiser"), ("best", "prior")])
def test_trained_weights_load_as_a_users_own(method, role, design, trial, own, photos, tmp_path):
    common = {"method": method, "limit": 1} | ({"network": own(AWKWARD)} if design == "own" else {})
    trained = trial(**common, train_images=photos, optimiser="muon")
    assert f"{role}/val_loss" in {point.name for point in trained.points}
    mine = shutil.copytree(trained.files / "weights", tmp_path / "mine")
    assert trial(**common, weights=mine, width=16)["psnr"] == trained["psnr"]
    assert trial(method=method, limit=1)["psnr"] != trained["psnr"]


def test_a_users_network_is_trained_unasked_and_its_weights_fit_no_other(trial, own, tmp_path):
    trained = trial(method="dnn1", limit=1, network=own(AWKWARD))
    assert math.isfinite(trained["dnn1/val_psnr"])
    mine = shutil.copytree(trained.files / "weights", tmp_path / "mine")
    with pytest.raises(InputError, match=r"in the network unet, .* Give the network"):
        trial(method="dnn1", weights=mine)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("nn.Conv2d(a, b, 3)", r"mine must keep height and width.*got \(1, 1, 30, 30\)"),
        ("nn.Conv2d(a, 2, 1)", r"mine must keep.*got \(1, 2, 32, 32\)"),
        ("nn.Conv2d(3, b, 1)", r"mine fails on an input of \(1, 1, 32, 32\)"),
        ("nn.Identity()", "mine must have parameters"),
        ("None", "mine must return a torch.nn.Module"),
    ],
)
def test_a_wrong_network_is_refused_before_any_work(module, message, trial, own, computed):
    for task in ({"method": "dir"}, {"task": "phase_retrieval_training"}):
        with pytest.raises(InputError, match=message):
            trial(**task, network=own(f"def mine(a, b): return {module}"))
    assert computed("hio_pair") == 0


def test_training_is_shared_and_leaves_out_scored_images(trial, computed, photos):
    common = {"method": "dnn1", "images": photos, "limit": 2, "train_images": photos}
    for changes in ({}, {"seed": 1, "alpha": 2, "m": 3}, {"method": "dnn_hio"}, {"lr": 1e-2}):
        trial(**common | changes)
    assert (computed("hio_pair"), computed("train")) == (3, 2)
    with pytest.raises(InputError, match="too few training images"):
        trial(**common | {"limit": 3})


def test_diverged_training_leaves_no_score(trial, photos):
    found = trial(method="dir", limit=1, train_images=photos, optimiser="sgd", loss="mse", lr=1e11)
    assert all(math.isnan(found[name]) for name in ("psnr", "time_per_image_s", "dnn2/val_psnr"))
