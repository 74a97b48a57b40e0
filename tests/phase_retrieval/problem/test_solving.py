"""What a user's method is given, and what becomes of its answer."""

import math
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harness import InputError
from phase_retrieval.problem.answers import as_solution
from phase_retrieval.problem.interface import Solution, WrongOutput

GREY = "torch.full(problem.support, 100.0)"
FLAT = torch.ones(4, 6)


@given(
    dtype=st.sampled_from(["float16", "float32", "float64", ">f4", "longdouble", "uint8"]),
    view=st.sampled_from([np.asarray, np.asfortranarray, lambda x: x[::-1].copy()[::-1]]),
    seed=st.integers(0, 100),
)
def test_any_real_array_is_the_same_image(dtype, view, seed):
    pixels = np.random.default_rng(seed).integers(256, size=(4, 6))
    image = as_solution(view(pixels.astype(dtype)), (4, 6), "raar").image
    assert image.dtype == torch.float32 and image.tolist() == pixels.tolist()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_a_tensor_is_copied_without_its_gradients(dtype):
    answer = 3 * torch.ones(4, 6, dtype=dtype, requires_grad=True)
    image = as_solution(answer, (4, 6), "raar").image
    answer.detach().zero_()
    assert (image.numpy() == 3).all()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "got None"),
        ((FLAT, 0.1), "got a tuple"),
        (FLAT.T, "shape (4, 6), as a tensor or an array; got shape (6, 4)"),
        (FLAT[None], "got shape (1, 4, 6)"),
        (FLAT + 0j, "got torch.complex64"),
        (FLAT.numpy() + 0j, "got complex64"),
        (Solution({}), "at least one image"),
        (Solution({"first": FLAT.T, "last": FLAT}), "got shape (6, 4)"),
        (Solution({"last": FLAT}, counts={"psnr": 99}), "can't report psnr"),
        (Solution({"last": FLAT}, seconds={"per_image": 0}), "time_per_image_s is measured"),
        (Solution({"last": FLAT}, counts={"note": "fine"}), "numbers by name"),
    ],
)
def test_a_wrong_answer_names_the_method(answer, message):
    with pytest.raises(WrongOutput, match=f"the method raar .*{re.escape(message)}"):
        as_solution(answer, (4, 6), "raar")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def mine(problem): return problem.y", r"mine must return .* got shape \(64, 64\)"),
        ("@prepared\ndef mine(setup): return 1", "mine must return a function"),
        ("@prepared\ndef mine(setup): return lambda problems: []", "mine must return a list"),
    ],
)
def test_a_wrong_answer_fails_the_trial_as_bad_input(code, message, trial, own):
    with pytest.raises(InputError, match=message):
        trial(method=own(code), limit=1)


@pytest.mark.parametrize("value", ["torch.nan", "torch.inf", "1e300"])
def test_one_pixel_that_is_not_finite_leaves_no_score(value, trial, own):
    found = trial(method=own(f"def mine(problem):\n x = {GREY}.double()\n x[0, 0] = {value}\n return x"))
    assert all(math.isnan(found[name]) for name in ("psnr", "ssim", "residual", "time_per_image_s"))
    assert list(found.table) == ["camera.png"]


def test_a_method_meets_the_problem_that_hio_does_and_cannot_change_it(trial, own):
    code = """
from phase_retrieval.pipeline.initialisation import Schedule, initialise
def mine(problem, ctx):
    assert vars(problem).keys() == {"y", "support", "seed", "alpha"} and problem.alpha is None
    image = initialise(problem.y, problem.support, Schedule(2, 5, 10), problem.seed, ctx.device)
    problem.y.mul_(2)
    return image
"""
    mine, hio = trial(method=own(code), limit=2), trial(limit=2)
    for name in ("psnr", "ssim", "snr_db", "residual"):
        assert mine[name] == hio[name]


def test_a_richer_answer_gives_metrics_pictures_and_files_for_each_case(trial, own, computed):
    code = f"""
def pause(): time.sleep(0.05)
def mine(problem, ctx):
    ctx.stage(pause)
    ctx.report(1, loss=0.5)
    ctx.image("spectrum", problem.y)
    return Solution({{"dark": 0 * {GREY}, "grey": {GREY}}}, {{"waiting": 7}}, {{"restarts": 3}})
"""
    found = trial(method=own(code), limit=2)
    assert (found["time_waiting_s"], found["restarts"], computed("pause")) == (7, 3, 1)
    assert all(0.05 <= float(row["time_per_image_s"]) < 7 for row in found.table.values())
    assert Image.open(found.files / "stages.png").width == 3 * 260 - 4
    for name in found.table:
        assert (found.files / "cases" / name / "spectrum.png").is_file()
        assert f"cases/{name}/loss" in {point.name for point in found.points}


def test_preparation_happens_once_and_is_not_part_of_the_time_per_image(trial, own, folder):
    code = f"""
@prepared
def mine(setup, ctx):
    setup.metrics["prepared"] = setup.metrics.get("prepared", 0) + 1
    ctx._meter.add_seconds(1000)
    return lambda problems: [{GREY} for problem in problems]
"""
    found = trial(method=own(code), images=folder(*(f"{index}.png" for index in range(9))))
    assert (found["prepared"], len(found.table)) == (1, 9)
    assert found["time_per_image_s"] < 10
