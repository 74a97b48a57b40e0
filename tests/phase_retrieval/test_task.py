"""Simulated measurements, and what the task as a whole refuses."""

import shutil
from statistics import fmean

import numpy as np
import pytest
from PIL import Image

from harness import InputError
from harness.task.definition import conditions_of
from phase_retrieval.files.images import load_truth
from phase_retrieval.task import PhaseRetrieval


def test_groups_table_and_pictures(trial, folder):
    found = trial(images=folder("a (1)/x.png", "a (1)/y.png", "a [1]/z.png", "=1+1.png"))
    rows = found.table
    assert set(rows) == {"a (1)/x.png", "a (1)/y.png", "a [1]/z.png", "'=1+1.png"}
    for name in ("psnr", "ssim", "rmse", "snr_db", "residual", "time_per_image_s"):
        assert found[name] == pytest.approx(fmean(float(row[name]) for row in rows.values()))
    assert found["psnr/a _1_"] == pytest.approx(fmean(float(rows[f"a (1)/{n}.png"]["psnr"]) for n in "xy"))
    assert found["psnr/a _1__"] == float(rows["a [1]/z.png"]["psnr"])
    for name in ("truth", "reconstruction", "error", "stages"):
        assert np.asarray(Image.open(found.files / f"{name}.png"))[20:276, :256].std() > 5


def test_a_cases_picture_is_the_image_that_was_scored(trial, folder):
    images = folder(*(f"{index}.png" for index in range(9)))
    found = trial(images=images)
    for name, row in found.table.items():
        shown = np.asarray(Image.open(found.files / "cases" / name / "reconstruction.png"), float)
        error = shown - load_truth(images / name, 32, "crop").numpy()
        assert np.sqrt(np.mean(error**2)) == pytest.approx(float(row["rmse"]), abs=0.1)
    assert len(list(trial(images=images, seed=1).files.glob("cases/*/*.png"))) == 8


def test_an_images_result_depends_on_its_pixels_and_the_seed_alone(trial, folder, picture, tmp_path):
    expected = float(trial(images=folder("a.png", "b.png", "c.png")).table["b.png"]["psnr"])
    alone = folder("b.png", at="alone", seed=1)
    Image.fromarray(picture(40, 48, 1).astype(np.uint16) * 257).save(alone / "renamed.TIF")
    (alone / "b.png").unlink()
    shutil.rmtree(tmp_path / "out" / "cache")
    assert trial(images=alone)["psnr"] == expected
    assert trial(images=alone, seed=1)["psnr"] != expected


def test_the_splits_share_no_photograph(trial):
    test, train = (trial(split=split).table for split in ("test", "train"))
    assert len(test) == len(train) == 8
    assert not test.keys() & train.keys()


def test_all_but_the_method_poses_the_problem():
    assert PhaseRetrieval.model_fields.keys() - conditions_of(PhaseRetrieval) == {"method"}


def test_bad_input_is_refused_before_any_work(trial, computed, folder, tmp_path):
    images, negative = folder("good.png"), tmp_path / "y.npy"
    (images / "torn.png").write_bytes(b"\x89PNG")
    np.save(negative, -np.ones((16, 16)))
    for message, given in {
        "torn.png": {"images": images},
        "must not be negative": {"measurement": negative},
        "got both": {"measurement": negative, "images": images},
        "got no measurement": {"intensities": True},
        "truths.*got no measurement": {"truths": images},
        "split=train selects the bundled": {"split": "train", "images": images},
        "dnn1.safetensors": {"method": "dir", "weights": images},
        "give weights or train": {"method": "dir", "weights": images, "train": True},
    }.items():
        with pytest.raises(InputError, match=message):
            trial(**given)
    assert computed("initialise") == 0
