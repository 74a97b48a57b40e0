"""Sweeps on one machine: the rules, through the real register, and then real sweeps."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.running.sharing import Sharing
from harness.sweep.schema import Resources
from harness.trial.machine import usable_cores
from lab import Lab, survivors, wait_for


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_SHARE", str(tmp_path / "shares"))
    with ExitStack() as stack:
        yield lambda cores=8, **asked: stack.enter_context(
            closing(Sharing("s", [], Resources(**asked), cores))
        )


@pytest.fixture
def four_gpus(tmp_path, monkeypatch):
    """No test can count on real ones, so this stands in for the driver's program."""
    (program := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\nfor n in 0 1 2 3; do echo $n, GPU-${n}abc; done\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def slots(sharing, running, left=100):
    sharing.revise(running, left)
    return sharing.slots


def test_a_later_sweep_gets_half_of_the_cores_as_trials_end_and_gives_back_what_it_cannot_use(join):
    first, second = join(), join(cpu=2)
    assert slots(first, 0) == 8
    assert slots(second, 0) == 0 and "cores, behind 's'" in second.obstacle()
    assert (slots(first, 8), slots(second, 0)) == (4, 0)
    assert (slots(first, 6), slots(second, 0)) == (4, 1) and not second.obstacle()
    assert (slots(first, 4), slots(second, 1)) == (4, 2)
    assert (slots(second, 1, left=1), slots(first, 4)) == (1, 6)
    second.close()
    assert slots(first, 6) == 8


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    random=st.integers().map(Random),
    cores=st.integers(2, 8),
    sweeps=st.lists(st.tuples(st.sampled_from([0.3, 0.5, 1, 2]), st.integers(1, 8)), min_size=2, max_size=4),
)
def test_sweeps_never_hold_more_than_the_machine_has_and_all_end(join, random, cores, sweeps):
    live = {join(cores, cpu=cpu): {"cpu": cpu, "left": trials, "running": 0} for cpu, trials in sweeps}
    for _ in range(2000):
        sharing, sweep = random.choice(list(live.items()))
        if sweep["running"] and random.random() < 0.5:
            sweep["running"] -= 1
            sweep["left"] -= 1
        if random.random() < 0.7:
            sharing.revise(sweep["running"], sweep["left"])
        sweep["running"] = max(sweep["running"], min(sharing.slots, sweep["left"]))
        assert sum(each["running"] * each["cpu"] for each in live.values()) <= cores + 1e-6
        if not sweep["left"]:
            del live[sharing]
            sharing.close()
        if not live:
            return
    pytest.fail("some sweep waits for ever")


def test_a_sweep_takes_only_the_gpus_that_it_can_use_and_others_wait_in_turn(join, four_gpus, monkeypatch):
    small, large = join(gpu=0.5), join(gpu="auto")
    assert (slots(small, 0, left=3), slots(large, 0)) == (3, 2)
    assert [each.environment["CUDA_VISIBLE_DEVICES"] for each in (small, large)] == ["0,1", "2,3"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1,3")
    earlier, later, on_cores = join(gpu=1), join(gpu=1), join()
    assert (slots(earlier, 0), slots(later, 0), slots(on_cores, 0)) == (0, 0, 3)
    assert earlier.obstacle().startswith("a GPU") and on_cores.environment == {}
    small.close()
    assert (slots(later, 0), slots(earlier, 0)) == (0, 1)
    assert earlier.environment == {"CUDA_VISIBLE_DEVICES": "GPU-1"}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert join(gpu=1).never_fits and not join(gpu="auto").never_fits


def test_a_sweep_that_descends_from_another_gets_the_cores_of_one_of_its_trials(join):
    assert slots(join(cpu=2), 0) == 4
    inner = """if True:
        from harness.running.sharing import Resources, Sharing
        (sharing := Sharing("inner", [], Resources(), 8)).revise(0, 100)
        print(sharing.slots)"""
    assert subprocess.check_output([sys.executable, "-c", inner]) == b"2\n"


def test_sharing_can_be_turned_off_and_a_wrong_setting_is_refused(join, monkeypatch, tmp_path):
    assert slots(join(), 0) == 8
    monkeypatch.setenv("HARNESS_SHARE", "off")
    assert slots(join(), 0) == 8
    (tmp_path / "file").touch()
    for setting, message in {"no": "either off or a folder", str(tmp_path / "file"): "can't be used"}.items():
        monkeypatch.setenv("HARNESS_SHARE", setting)
        with pytest.raises(harness.InputError, match=message):
            join()


@pytest.fixture
def labs(tmp_path, empty_database):
    found = [Lab(tmp_path / name, empty_database) for name in ("one", "other")]
    for lab in found:
        lab.env["HARNESS_SHARE"] = str(tmp_path / "shares")
    return found


def test_a_sweep_in_another_folder_waits_until_the_one_that_has_the_cores_is_killed(labs):
    one, other = labs
    one.sweep(params={"fault": "hang"}, resources={"cpu": usable_cores()})
    other.sweep(name="later")
    with one.start("run", "s.yaml") as first, ExitStack() as stack:
        stack.callback(first.kill)
        wait_for(lambda: one.calls() and one.runs(), 200)
        second = stack.enter_context(other.start("run", "s.yaml"))
        stack.callback(second.kill)
        wait_for(lambda: list(other.out.glob("running/*/state.json")), 200)
        listed = {each["name"]: each for each in json.loads(other.harness("status", "--json").stdout)}
        assert listed["later"]["live"]["waiting"] == "cores, behind 's' on this machine"
        assert (listed["s"]["state"], listed["s"]["elsewhere"]) == ("running", f"--out {one.out}")
        assert f"runs with --out {one.out}" in other.harness("cancel", "s", code=2).stderr
        assert not other.calls() and "raylet" not in {process.name() for process in other.processes()}
        first.kill()
        assert "Waiting for cores" in other.finish(second).stderr
    assert other.calls().total() == 1 and not survivors(one.processes())
    assert one.harness("status").stdout.splitlines()[2].split()[:4] == ["s", "stopped", "1", "interrupted"]


@pytest.mark.slow
def test_two_sweeps_run_side_by_side_within_the_cores(labs):
    for lab, trials in zip(labs, (200, 6), strict=True):
        lab.sweep(
            grid={"x": list(range(trials))}, params={"pause": 0.1}, resources={"cpu": usable_cores() / 2}
        )
    with labs[0].start("run", "s.yaml") as first, ExitStack() as stack:
        stack.callback(first.kill)
        wait_for(lambda: labs[0].calls().total() > 4, 200)
        labs[1].run()
        time.sleep(1)
        labs[0].harness("cancel", "s")
        labs[0].finish(first, 143)
    spans = [[(run.info.start_time, run.info.end_time) for run in lab.runs()] for lab in labs]
    moments = [start for start, _ in spans[0] + spans[1]]
    at_once = {tuple(sum(start <= now < end for start, end in each) for each in spans) for now in moments}
    assert (1, 1) in at_once and max(map(sum, at_once)) == 2


NESTED = """
    import harness
    from toys import HERE, Bowl, toy

    @toy
    def outer(params: Bowl, ctx: harness.Context):
        inner = harness.run({"task": f"{HERE}/toys.py:bowl", "grid": {"x": [2, 3]}}, out=HERE / "inner")
        return {"loss": inner["loss"].min()}
"""


@pytest.mark.slow
def test_a_trial_that_has_every_core_can_run_a_sweep_of_its_own(labs):
    lab = labs[0]
    sweep = {"task": "./mine.py:outer", "resources": {"cpu": usable_cores()}}
    lab.write({"mine.py": NESTED, "s.yaml": json.dumps(sweep)})
    lab.run()
    assert harness.trials("s", out=lab.out)["loss"].tolist() == [4]
    assert not survivors(lab.processes())
