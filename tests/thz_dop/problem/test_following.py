"""What a user's method may return and yield, and what it is given."""

import dataclasses
import math
import time

import numpy as np
import pytest
import torch

from harness import InputError
from thz_dop.problem import progress
from thz_dop.problem.scenes import true_maps
from thz_dop.problem.scoring import Scorer

TRUE = true_maps("usaf", 8)._asdict()
SCENE = {"size": 8, "psnr_db": 0}


def off_by(samples):
    return TRUE | {"depth": TRUE["depth"] + samples}


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        np.asfortranarray,
        lambda values: values[::-1].copy()[::-1],
        lambda values: torch.tensor(values, dtype=torch.float32, requires_grad=True),
    ],
)
def test_a_dict_of_arrays_or_tensors_is_scored_by_the_problem(trial, convert):
    maps = {name: convert(values) for name, values in off_by(2).items()}
    done = trial(method=lambda problem: maps | {"loss": 0}, **SCENE)
    assert done.scores["rmse_depth"] == pytest.approx(2, abs=1e-3)
    assert done.scores["rmse_phase"] == pytest.approx(0, abs=1e-6)
    assert done.scores["loss"] == done.curves["loss"][0] > 1000e-6
    np.testing.assert_allclose(done.maps.depth, TRUE["depth"] + 2, atol=1e-3)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must give a dict of amplitude, depth, width and phase, got a NoneType"),
        (tuple(TRUE.values()), "must give a dict .* got a tuple"),
        ({"amp": 1, "depth": 2}, "must give .* by name, but amplitude is missing; got amp, depth"),
        (TRUE | {"width": 0.1}, "must give width as a tensor or an array, got a float"),
        (TRUE | {"phase": torch.ones(8, 8) * 1j}, "must give phase as real numbers, got complex64"),
        (TRUE | {"depth": np.ones((1, 8))}, r"must give depth in .* = \(8, 8\), got \(1, 8\)"),
        (iter([]), "must yield its maps at least once"),
        (iter([(0.5, TRUE)]), r"must yield \(step, maps\) with a whole number, got a float"),
        (iter([(3, TRUE), (3, TRUE)]), "must yield steps that rise from 0 or more, got 3 after 3"),
    ],
)
def test_a_wrong_answer_names_the_method_and_the_rule(trial, answer, message):
    def mine(problem):
        return answer

    with pytest.raises(InputError, match=f"the method mine {message}"):
        trial(method=mine, **SCENE)


@pytest.mark.parametrize("name", TRUE)
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_one_value_that_is_not_finite_diverges_every_metric_and_ends_the_method(trial, name, value):
    broken = TRUE[name].copy()
    broken[3, 4] = value
    done = trial(method=lambda problem: iter([TRUE, TRUE | {name: broken}, TRUE]), **SCENE)
    assert all(map(math.isnan, done.metrics.values()))
    assert list(done.curves["loss"]) == [0, 1]
    assert sorted(path.name for path in done.files.iterdir()) == ["maps.mat", "maps.npz"]


def test_yielded_maps_give_curves_and_the_last_are_the_result(trial):
    def mine(problem):
        maps = off_by(3)
        yield maps
        maps["depth"] -= 3
        yield 10, maps
        maps["depth"] += 1
        yield maps
        maps["depth"] += 50  # after its last answer

    done = trial(method=mine, **SCENE)
    assert done.curves["rmse_depth"] == pytest.approx({0: 3, 10: 0, 11: 1})
    assert done.scores["best_loss"] == done.curves["loss"][10] < done.scores["loss"]
    np.testing.assert_allclose(done.maps.depth, TRUE["depth"] + 1)


def test_nothing_that_a_method_overwrites_or_reports_changes_its_score(trial):
    def careless(problem, ctx):
        problem.data[:] = 0
        problem.sampling.z[:] = 0
        ctx.report(7, loss=0)
        ctx.artifact("maps.npz").write_text("its own")
        return TRUE

    done = trial(method=careless, tv=1, **SCENE)
    assert done.scores == trial(method=lambda problem: TRUE, tv=1, **SCENE).scores
    assert (list(done.curves["loss"]), done.curves["method/loss"]) == ([0], {7: 0})
    assert (done.files / "method" / "maps.npz").read_text() == "its own"


@pytest.mark.parametrize("noise", [{}, {"psnr_db": -10}, {"psnr_db": 60}, {"shot_noise": 0.5}])
@pytest.mark.parametrize("from_file", [False, True])
def test_a_method_gets_the_datas_own_scale_and_never_the_true_peak(
    trial, tmp_path, variables, noise, from_file
):
    def mine(problem):
        seen.append(problem)
        return {name: np.ones(problem.data.shape[1:]) for name in TRUE}

    seen = []
    np.savez(tmp_path / "scan.npz", **variables | {"MAX_VALUE": 2000})
    trial(method=mine, **noise, **{"scan": tmp_path / "scan.npz"} if from_file else {"size": 3})
    [problem] = seen
    assert set(vars(problem)) == {"data", "sampling", "max_value", "tv", "seed", "device"}
    assert set(dataclasses.asdict(problem.sampling)) == {"z", "omega", "padding"}
    if from_file and not noise:  # it is then a part of the measurement
        assert problem.max_value == 2000
    else:
        assert problem.max_value == np.abs(problem.data).max() != 2000


def test_a_users_method_resumes_from_its_own_checkpoint_with_its_best_loss(trial):
    def mine(problem, ctx):
        for step in range(ctx.restore() or 0, 5):
            ran.append(step)
            yield step, off_by(step)
            ctx.checkpoint(step + 1)

    ran = []
    resumed = trial(method=mine, until=("loss", 3), **SCENE).run()
    assert ran == [0, 1, 2, 3, 3, 4]
    unbroken = trial(method=mine, **SCENE)
    assert (resumed.scores, resumed.curves) == (unbroken.scores, unbroken.curves)
    assert resumed.run().scores == unbroken.scores  # from its last checkpoint, with nothing left to yield


def test_a_methods_time_leaves_out_the_scoring(trial, monkeypatch):
    def slow_scores(self, maps):
        time.sleep(0.3)
        return {"loss": 1.0}

    def mine(problem, ctx):
        began = ctx.clock()
        time.sleep(0.02)
        yield TRUE
        elapsed.append(ctx.clock() - began)

    elapsed = []
    monkeypatch.setattr(Scorer, "scores", slow_scores)
    assert 0.02 <= trial(method=mine, **SCENE).metrics["time_per_scan_s"] < elapsed[0] - 0.1


def test_a_checkpoint_is_due_once_a_minute():
    timer = progress.CheckpointTimer(iter([0, 30, 61, 100, 125]).__next__)
    assert [timer.is_due() for _ in range(4)] == [False, True, False, True]
