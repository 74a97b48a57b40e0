import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image

from harness import Context, InputError, Metric, task
from harness.trial.context import Scope
from harness.trial.messages import Surroundings

CALLS = []


@pytest.fixture
def context(tmp_path):
    CALLS.clear()

    def make(seed=0, name="a", points=None):
        listener = [].extend if points is None else points.extend
        folder = tmp_path / name
        surroundings = Surroundings(tmp_path / "cache", False, 1, "a processor", [str(tmp_path)] * 2)
        return Context(surroundings, Scope(seed, folder, folder / "checkpoint", listener, list))

    return make


def work(x, pause=0.0):
    CALLS.append(x)
    time.sleep(pause)
    return 1 / x + random.random()


def training(ctx, epochs):
    for epoch in range(ctx.restore() or 0, epochs):
        CALLS.append(epoch)
        if CALLS == [0, 1, 2]:
            raise KeyboardInterrupt
        ctx.report(epoch, fit=ctx.stage(np.linspace, start=0, stop=epoch, num=2)[1])
        ctx.artifact(f"epoch/{epoch}").write_text("done")
        ctx.checkpoint(epoch + 1)
    return "weights"


def test_random_streams_depend_on_seed_and_name_alone(context):
    used = context()
    used.rng("other").random(9)
    draws = [
        ctx.rng(name).random()
        for ctx, name in [(used, "a"), (context(), "a"), (used, "b"), (context(1), "a")]
    ]
    assert draws[0] == draws[1] and len(set(draws)) == 3


def test_a_hit_equals_a_miss_in_value_time_and_random_state(context):
    seen = []
    for x in (2, 2.0):
        ctx = context()
        random.seed(7)
        seen.append((ctx.stage(work, x=x, pause=0.2), random.random()))
        assert ctx.clock() >= 0.2
    assert seen[0] == seen[1] and CALLS == [2]


def test_failures_and_cut_entries_are_never_served(context, tmp_path):
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            context().stage(work, x=0)
    value = context().stage(work, x=1)
    [entry] = (tmp_path / "cache").glob("*.stage")
    os.truncate(entry, entry.stat().st_size // 2)
    assert context().stage(work, x=1) == value and CALLS == [0, 0, 1, 1]


def test_racing_trials_share_a_list_of_stages(context):
    inputs = [{"x": x, "pause": 0.05} for x in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: context(name=name).stages(work, inputs), "abcd"))
    assert sorted(CALLS) == list(range(1, 9)) and all(result == results[0] for result in results)


def test_a_stage_resumes_and_hands_its_curves_and_files_to_every_trial(context, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        context().stage(training, epochs=4)
    for name in "bc":
        points = []
        assert context(name=name, points=points).stage(training, epochs=4) == "weights"
        assert [(point.step, point.value) for point in points] == [(n, n) for n in range(4)]
        assert len(list((tmp_path / name / "epoch").iterdir())) == 4
    assert CALLS == [0, 1, 2, 2, 3]


def test_a_context_within_has_curves_files_and_streams_of_its_own_and_no_checkpoint(context, tmp_path):
    ctx = context(points=(points := []))
    ctx.checkpoint("the trial's")
    one, other = ctx.within("one"), ctx.within("../other")
    for inner in (one, other):
        assert inner.restore() is None
        inner.checkpoint("a case's")
        inner.report(0, loss=1)
        inner.stage(training, epochs=1)
    assert [point.name for point in points] == [
        "one/loss",
        "one/fit",
        "_._other-3f1d50/loss",
        "_._other-3f1d50/fit",
    ]
    assert {path.parts[-3] for path in tmp_path.glob("a/*/epoch/0")} == {"one", "_._other-3f1d50"}
    assert len({each.rng("noise").random() for each in (ctx, one, other, ctx.within("one"))}) == 3
    assert ctx.restore() == "the trial's" and CALLS == [0]


def test_pictures_from_arrays_and_tensors(context, tmp_path):
    ctx = context()
    ctx.image("own", torch.tensor([[1.0, 3.0, np.nan]], requires_grad=True))
    ctx.image("given.png", np.array([[-5, 1, 99]]), range=(0, 5))
    ctx.image("bytes", np.full((1, 3), 7, np.uint8))
    saved = {path.stem: np.asarray(Image.open(path)).tolist() for path in (tmp_path / "a").iterdir()}
    assert saved == {"own": [[0, 255, 0]], "given": [[0, 51, 255]], "bytes": [[7, 7, 7]]}
    with pytest.raises(ValueError, match="relative path"):
        ctx.artifact("../outside")


@pytest.mark.parametrize("name", ["PSNR (dB)", "", "/a", "a/", "a//b", "../a", "a/./b", "x" * 251, "a\n"])
def test_names_that_mlflow_would_refuse_are_refused_first(context, name):
    with pytest.raises(InputError, match="Did you mean"):
        task(metrics={name: Metric("max")})
    with pytest.raises(InputError):
        context().report(0, **{name: 1})
