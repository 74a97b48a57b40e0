"""The task through `harness once`, as users call it."""

import csv
import json
import shutil
import sys
from statistics import fmean

import numpy as np
import pytest
import torch
from PIL import Image

from harness.cli import main
from phase_retrieval.measurement import clean_magnitudes, measure
from phase_retrieval.scoring import score

SMALL = {"size": 32, "m": 2, "s": 5, "n": 10, "rounds": 2, "prdeep_iterations": 1, "effort": 0.02}
TRAINING = {"width": 2, "epochs": 2, "crops": 1, "train_m": 1, "train_n": 5, "train_rounds": 2}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def once(out, monkeypatch, capsys):
    """Returns the metrics, or the message where exit code 2 is expected."""

    def run(code=0, seed=0, **params):
        settings = [f"{key}={value}" for key, value in (SMALL | params).items()]
        flags = ["--json", "--seed", str(seed), "--out", str(out)]
        monkeypatch.setattr(sys, "argv", ["harness", "once", "phase_retrieval", *settings, *flags])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == code, printed.err
        return printed.err if code else json.loads(printed.out)["metrics"]

    return run


def table(out):
    with (out / "per_image.csv").open(encoding="utf-8") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def computed(out, stage):
    return len(list((out / "cache").glob(f"{stage}-*.stage")))


def test_groups_table_and_pictures(once, out, folder):
    metrics = once(images=folder("a (1)/x.png", "a (1)/y.png", "a [1]/z.png", "=1+1.png"))
    rows = table(out)
    assert set(rows) == {"a (1)/x.png", "a (1)/y.png", "a [1]/z.png", "'=1+1.png"}
    for name in ("psnr", "ssim", "rmse", "snr_db", "residual", "time_per_image_s"):
        assert metrics[name] == pytest.approx(fmean(float(row[name]) for row in rows.values()))
    assert metrics["psnr/a _1_"] == pytest.approx(fmean(float(rows[f"a (1)/{n}.png"]["psnr"]) for n in "xy"))
    assert metrics["psnr/a _1__"] == float(rows["a [1]/z.png"]["psnr"])
    for name in ("truth", "reconstruction", "error", "stages"):
        assert np.asarray(Image.open(out / f"{name}.png"))[20:276, :256].std() > 5


def test_an_images_result_depends_on_its_pixels_and_the_seed_alone(once, out, folder, picture):
    once(images=folder("a.png", "b.png", "c.png"))
    expected = float(table(out)["b.png"]["psnr"])
    alone = folder("b.png", at="alone", seed=1)
    Image.fromarray(picture(40, 48, 1).astype(np.uint16) * 257).save(alone / "renamed.TIF")
    (alone / "b.png").unlink()
    shutil.rmtree(out / "cache")
    assert once(images=alone)["psnr"] == expected
    assert once(images=alone, seed=1)["psnr"] != expected


def test_methods_share_the_initialisation_and_still_report_its_time(once, out):
    hio = once(limit=2)
    results = [once(limit=2, method=method) for method in ("dnn1", "dnn_hio", "dir", "prdeep")]
    results.append(once(limit=2, method="dir", t=8))
    assert (computed(out, "initialise"), computed(out, "iterate")) == (2, 4)
    assert len({metrics["psnr"] for metrics in [hio, *results]}) == 6
    for metrics in results:
        assert metrics["time_initialisation_s"] == hio["time_per_image_s"] < metrics["time_per_image_s"]
    stages = sum(results[2][f"time_{stage}_s"] for stage in ("initialisation", "iterative", "dnn2"))
    assert results[2]["time_per_image_s"] == pytest.approx(stages)


@pytest.mark.parametrize(("method", "scale"), [("hio", 1), ("dir", 1), ("dir", 1e-9), ("prdeep", 1e9)])
def test_a_measurement_comes_back_in_its_own_units(method, scale, once, out, image, tmp_path):
    truth = image(24, 36)
    np.save(tmp_path / "y.npy", np.fft.fftshift(clean_magnitudes(truth).numpy()) * scale)
    metrics = once(measurement=tmp_path / "y.npy", method=method, m=50, s=50, n=1000)
    assert score(torch.from_numpy(np.load(out / "reconstruction.npy") / scale), truth)["psnr"] > 26
    assert metrics["residual"] < 0.03
    assert "psnr" not in metrics
    assert Image.open(out / "reconstruction.png").size == (36, 24)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_best_finds_the_noise_level_of_a_measurement(scale, once, out, image, tmp_path):
    truth = image(48, 64)
    np.save(tmp_path / "y.npy", measure(truth, 5, 0)[0].numpy() * scale)
    common = {"measurement": tmp_path / "y.npy", "method": "best"}
    assert once(**common, effort=0.3)["noise_alpha"] == pytest.approx(5 * scale, rel=0.15)
    assert score(torch.from_numpy(np.load(out / "reconstruction.npy") / scale), truth)["psnr"] > 26
    assert once(**common, known_alpha=9 * scale)["noise_alpha"] == pytest.approx(9 * scale)


@pytest.mark.parametrize(("method", "network"), [("dir", "dnn2"), ("prdeep", "denoiser"), ("best", "prior")])
def test_trained_weights_load_as_a_users_own(method, network, once, out, folder, tmp_path):
    trained = once(method=method, limit=1, train_images=folder(*(f"{i}.png" for i in range(4))), **TRAINING)
    assert f"{network}/val_loss" in (out / "trial-curves.csv").read_text()
    mine = shutil.copytree(out / "weights", tmp_path / "mine")
    assert once(method=method, limit=1, weights=mine)["psnr"] == trained["psnr"]
    assert once(method=method, limit=1)["psnr"] != trained["psnr"]


def test_training_is_shared_and_leaves_out_scored_images(once, out, folder):
    images = folder(*(f"{i}.png" for i in range(5)))
    common = {"method": "dnn1", "images": images, "limit": 2, "train_images": images, **TRAINING}
    for changes in ({}, {"seed": 1, "alpha": 2, "m": 3}, {"lr": 1e-2}):
        once(**common | changes)
    assert (computed(out, "hio_pair"), computed(out, "train")) == (3, 2)
    assert "too few training images" in once(code=2, **common | {"limit": 3})


def test_diverged_training_is_a_result(once, out):
    once(method="dir", limit=1, train="true", optimiser="sgd", loss="mse", lr=1e11, **TRAINING)
    assert json.loads((out / "trial.json").read_text())["status"] == "diverged"


def test_bad_input_is_refused_before_any_work(once, out, folder, tmp_path):
    images = folder("good.png")
    (images / "torn.png").write_bytes(b"\x89PNG")
    np.save(tmp_path / "y.npy", -np.ones((16, 16)))
    assert "torn.png" in once(code=2, images=images)
    assert "must not be negative" in once(code=2, measurement=tmp_path / "y.npy")
    assert "got both" in once(code=2, measurement=tmp_path / "y.npy", images=images)
    assert "got no measurement" in once(code=2, intensities="true")
    assert "dnn1.safetensors" in once(code=2, method="dir", weights=images)
    assert computed(out, "initialise") == 0
