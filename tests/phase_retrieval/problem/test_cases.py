"""A user's own measurements, with and without truths."""

import numpy as np
import pytest
import torch
from PIL import Image

from harness import InputError, Plugin
from phase_retrieval.problem.measurement import clean_magnitudes, measure
from phase_retrieval.problem.scoring import score
from phase_retrieval.task import METHODS, PhaseRetrieval, phase_retrieval

LONG = {"m": 20, "s": 50, "n": 500}
SHAPES = {"a": (24, 36), "day 1/b.v2": (20, 16), "day 1/c": (16, 16)}


def saved(trial, name="reconstruction"):
    return torch.from_numpy(np.load(trial.files / f"{name}.npy"))


@pytest.fixture
def cases(tmp_path, picture):
    """Plain DFT magnitudes, which are far from the protocol's scale, and padded unevenly."""
    patterns, objects = tmp_path / "patterns", tmp_path / "objects"
    for seed, (name, (height, width)) in enumerate(SHAPES.items()):
        truth = picture(height, width, seed)
        for top in (patterns, objects):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(patterns / f"{name}.npy", np.abs(np.fft.fft2(truth, (2 * height + 5, 2 * width))))
        Image.fromarray(truth).save(objects / f"{name}.png")
    return {"measurement": patterns, "truths": objects}


@pytest.mark.parametrize(("method", "scale"), [("hio", 1), ("dir", 1e-9), ("prdeep", 1e9)])
def test_a_measurement_comes_back_in_its_own_units(method, scale, trial, image, tmp_path):
    truth = image(24, 36)
    np.save(tmp_path / "y.npy", np.fft.fftshift(clean_magnitudes(truth).numpy()) * scale)
    found = trial(measurement=tmp_path / "y.npy", method=method, m=50, s=50, n=1000)
    assert score(saved(found) / scale, truth)["psnr"] > 26
    assert found["residual"] < 0.03
    assert "psnr" not in found.metrics
    assert Image.open(found.files / "reconstruction.png").size == (36, 24)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_best_finds_the_noise_level_of_a_measurement(scale, trial, image, tmp_path):
    truth = image(48, 64)
    np.save(tmp_path / "y.npy", measure(truth, 5, 0)[0].numpy() * scale)
    common = {"measurement": tmp_path / "y.npy", "method": "best"}
    found = trial(**common, effort=0.3)
    assert found["noise_alpha"] == pytest.approx(5 * scale, rel=0.15)
    assert score(saved(found) / scale, truth)["psnr"] > 26
    assert trial(**common, known_alpha=9 * scale)["noise_alpha"] == pytest.approx(9 * scale)


def test_a_folder_without_truths_has_a_residual_for_each_case(cases, trial):
    patterns = cases["measurement"]
    found, alone = trial(measurement=patterns), trial(measurement=patterns / "day 1/c.npy")
    assert set(found.table) == {f"{name}.npy" for name in SHAPES}
    assert float(found.table["day 1/c.npy"]["residual"]) == alone["residual"]
    assert torch.equal(saved(found, "reconstructions/day 1/c"), saved(alone))
    assert "residual/day 1" in found.metrics
    assert len(trial(measurement=patterns, limit=2).table) == 2


def test_truths_are_matched_by_name_and_scored_in_their_own_grey_levels(cases, trial, picture):
    (cases["truths"] / "a.png").unlink()
    np.save(cases["truths"] / "a.npy", picture(24, 36, 0) / 255)
    found = trial(**cases, **LONG)
    for seed, (name, (height, width)) in enumerate(SHAPES.items()):
        to_grey = 0.5 / ((2 * height + 5) * 2 * width) ** 0.5
        truth = torch.from_numpy(picture(height, width, seed)).float()
        expected = score(saved(found, f"reconstructions/{name}") * to_grey, truth)["rmse"]
        assert float(found.table[f"{name}.npy"]["rmse"]) == pytest.approx(expected, abs=1e-3)
    assert found["psnr"] > 25
    alone = trial(measurement=cases["measurement"] / "a.npy", truths=cases["truths"], **LONG)
    assert alone["psnr"] == float(found.table["a.npy"]["psnr"])


def test_the_default_objective_follows_the_truths(cases):
    method = Plugin.of(METHODS, lambda problem: None)
    assert phase_retrieval.default_objective(PhaseRetrieval(method=method, **cases)) == "psnr"
    blind = PhaseRetrieval(method=method, measurement=cases["measurement"])
    assert phase_retrieval.default_objective(blind) == "residual"


@pytest.mark.parametrize(
    ("file", "shape", "message"),
    [
        ("objects/day 1/c.png", None, "each measurement needs a true image.*none for day 1/c in"),
        ("patterns/a.npy", None, "each true image needs a measurement.*none for a in"),
        ("objects/a.bmp", (24, 36), "got both a.bmp and a.png"),
        ("objects/a.png", (60, 36), r"got 60×36 \(the support is the shape of .*a.png"),
        ("objects/a.png", (8, 36), "at least 11, got 8×36"),
    ],
)
def test_mismatches_are_refused_by_name(file, shape, message, cases, trial, picture, tmp_path):
    if shape:
        Image.fromarray(picture(*shape)).save(tmp_path / file)
    else:
        (tmp_path / file).unlink()
    with pytest.raises(InputError, match=message):
        trial(**cases)


def test_a_support_that_contradicts_a_truth_is_refused(cases, trial):
    with pytest.raises(InputError, match=r"support's shape, 16×16, got 24×36 in .*a\.png"):
        trial(**cases, support=(16, 16))
