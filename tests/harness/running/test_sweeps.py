"""Whole sweeps, on real Ray and real MLflow."""

import json
import math
import shutil
import subprocess

import pytest

from lab import Lab


def test_a_first_sweep_records_everything_and_survives_a_move(tmp_path):
    lab = Lab(tmp_path / "a folder #1 100%")
    lab.sweep(grid={"x": [2, 0.5]}, seeds=3)
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qmx"],
    ):
        subprocess.run(["git", *command], cwd=lab.folder, check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=lab.folder, text=True).strip()
    done = lab.run()
    assert done.stdout.splitlines()[2].split()[:3] == ["1", "0.5", "0.26"]
    assert "harness ui" in done.stderr

    lab = Lab(shutil.move(lab.folder, tmp_path / "moved"))
    best, worst = lab.results()
    assert (best["params"]["x"], best["status"], best["seeds"], worst["params"]["x"]) == (
        0.5,
        "finished",
        3,
        2,
    )
    assert best["metrics"]["loss"] == pytest.approx({"mean": 0.26, "min": 0.25, "max": 0.27, "std": 0.01})
    curves = lab.snapshot()
    assert len(curves) == 6
    assert curves["2.0", "0"] == [*((step, 4 + 1 / (step + 1)) for step in range(10)), (10, 4)]
    for run in lab.runs() + lab.runs("configuration"):
        tags = run.data.tags
        assert (tags["mlflow.source.git.commit"], tags["mlflow.source.git.dirty"]) == (commit, "false")
        assert (tags["harness.format"], tags["harness.device"]) == ("2", "cpu")
        assert tags["harness.host"] and "ray==" in tags["harness.versions"]
        assert run.data.metrics["runtime_s"] > 0 and run.data.metrics["peak_memory_mb"] > 10
    picture = lab.client.download_artifacts(lab.runs()[0].info.run_id, "picture.png", str(tmp_path))
    assert (tmp_path / picture).read_bytes().startswith(b"\x89PNG")
    assert not list((lab.out / "outbox").glob("*/"))

    trial = next(
        run for run in lab.runs() if run.data.params["seed"] == "2" and run.data.params["x"] == "2.0"
    )
    (lab.folder / "toys.py").rename(lab.folder / "renamed.py")
    replay = lab.harness("once", "./renamed.py:bowl", "--from", trial.info.run_id, "--json")
    assert json.loads(replay.stdout)["metrics"]["loss"] == trial.data.metrics["loss"] == 4.02


def test_running_again_does_only_the_new_work(lab):
    (lab.folder / "data.txt").write_text("one")
    lab.sweep(params={"data": "data.txt"}, grid={"x": [1, 2]}, seeds=2)
    lab.run()
    (lab.folder / "data.txt").rename(lab.folder / "same.txt")
    lab.sweep(seeds=2, grid={"x": [2.0, 1.0]}, params={"data": "same.txt", "steps": 10})
    assert "4 done already, 0 to run" in lab.run("--dry-run").stdout
    lab.run()
    assert lab.calls().total() == 4
    lab.run("seeds=3", "x=1,2,3")
    assert set(lab.calls().values()) == {1} and len(lab.snapshot()) == 9
    assert [row["seeds"] for row in lab.results()] == [3, 3, 3]
    assert {run.data.metrics["loss"] for run in lab.runs("configuration")} == {1.01, 4.01, 9.01}

    (lab.folder / "same.txt").write_text("two")
    lab.run("x=1", "seeds=1")
    assert lab.calls()["1.0 0"] == 2
    assert (len(lab.results()), len(lab.results("--all"))) == (1, 4)
    with (lab.folder / "toys.py").open("a") as code:
        code.write("EDITED = True\n")
    assert "0 done already, 1 to run" in lab.run("x=1", "seeds=1", "--dry-run").stdout


def test_a_failed_seed_is_reported_never_wins_and_alone_runs_again(lab):
    lab.sweep(params={"fault": "raise@0/1"}, grid={"x": [0, 1]}, seeds=2)
    assert "the bowl is cracked" in lab.run(code=3).stderr
    assert [(row["params"]["x"], row["status"]) for row in lab.results()] == [(1, "finished"), (0, "failed")]
    [failed] = [run for run in lab.runs() if run.info.status == "FAILED"]
    assert "ZeroDivisionError" in failed.data.tags["harness.error"]
    assert "traceback.txt" in [file.path for file in lab.client.list_artifacts(failed.info.run_id)]
    assert math.isnan(lab.client.get_run(failed.data.tags["mlflow.parentRunId"]).data.metrics["loss"])
    assert lab.calls()["0.0 1"] == 1

    (lab.folder / "mended").touch()
    lab.run()
    assert lab.calls().total() == 5 and len(lab.snapshot()) == 4
    assert lab.results()[0]["params"]["x"] == 0


def test_divergence_is_a_result(lab):
    lab.sweep(params={"x": 0}, grid=[{"fault": ["inf@0/1", "nan"]}, {"x": [5]}], seeds=2)
    lab.run()
    rows = lab.results()
    assert [row["status"] for row in rows] == ["finished", "diverged", "diverged"]
    assert rows[1]["outcomes"] == {"finished": 1, "diverged": 1}
    diverged = [run for run in lab.runs() if run.data.tags["harness.outcome"] == "diverged"]
    assert len(diverged) == 3 and all(math.isnan(run.data.metrics["loss"]) for run in diverged)
    lab.run("objective=gain")
    assert lab.calls().total() == 6
    assert {run.data.tags["harness.outcome"] for run in lab.runs()} == {"finished"}


def test_a_search_races_continues_and_learns_from_the_store(lab):
    search = {"x": {"low": -5, "high": 5}}
    lab.sweep(grid={"y": [-2, 2]}, search=search, budget=8, seeds=3, params={"steps": 1})
    lab.run()
    assert "0 trials to run" in lab.run().stderr and lab.calls().total() < 2 * 8 * 2
    assert "0 done already" in lab.run("search={x: {low: 6, high: 7}}", "--dry-run").stdout
    lab.run("budget=16")
    for y in (-2, 2):
        rows = [row for row in lab.results() if row["params"]["y"] == y]
        assert len(rows) == 16 and [row["seeds"] for row in rows[:2]] == [3, 3]
        assert (rows[-1]["status"], rows[-1]["seeds"]) == ("pruned", 1)
        assert abs(rows[0]["params"]["x"] - y) < 0.15
    lab.run("name=later", "y=2", "budget=5")
    known = rows[0]["params"]["x"]
    assert known in [row["params"]["x"] for row in lab.results(name="later") if row["seeds"] == 3]
    assert lab.calls()[f"{known} 0"] == 1


def test_a_small_space_is_used_up_once_and_gives_a_pareto_front(lab):
    search = {"x": {"choices": [-1, 0, 1]}, "k": {"low": 1, "high": 2}}
    lab.sweep(search=search, budget=50, objective=["loss", "gain"])
    lab.run()
    assert "0 trials to run" in lab.run().stderr
    assert lab.calls().total() == 6
    assert [(row["params"]["x"], row["pareto"]) for row in lab.results()[::2]] == [
        (0, True),
        (1, True),
        (-1, False),
    ]


def test_pruning_goes_by_the_mean_and_stops_all_seeds_at_one_step(lab):
    lab.sweep("lucky", params={"steps": 30}, grid={"x": [5, 6, 7, 8, 1, 9]}, seeds=3, prune="asha")
    lab.run()
    rows = {row["params"]["x"]: row for row in lab.results()}
    assert next(iter(rows)) == 1 and rows[1]["status"] == "finished"
    assert (rows[9]["status"], rows[9]["pruned_at"], rows[9]["seeds"]) == ("pruned", 5, 3)
    assert rows[9]["metrics"]["loss"]["mean"] == pytest.approx(9)
    assert len(lab.runs()) == 18
    for run in lab.runs():
        row = rows[float(run.data.params["x"])]
        assert run.data.tags["harness.outcome"] == row["status"]
        assert [step for step, _ in lab.curve(run)] == list(range(row.get("pruned_at", 29) + 1))
    assert "0 trials to run" in lab.run().stderr
    lab.run("steps=6", "x=1,2,3,4")  # so that the rung is their last step
    assert {row["status"] for row in lab.results()} == {"finished"}
    lab.run("prune=none")
    assert {row["status"] for row in lab.results()} == {"finished"} and len(lab.runs()) == 18 + 12


def test_then_carries_each_groups_best_into_the_second_grid(lab):
    then = {"keep_best": ["x"], "grid": {"k": [0, 1, 2]}}
    lab.sweep(grid={"y": [1, 3], "x": [1, 2, 3]}, then=then)
    lab.run()
    later = [row["params"] for row in lab.results() if row["params"]["k"]]
    assert sorted((p["y"], p["x"], p["k"]) for p in later) == [(1, 1, 1), (1, 1, 2), (3, 3, 1), (3, 3, 2)]
    assert lab.calls().total() == 10


def test_racing_trials_compute_a_stage_once_and_all_pay_its_time(lab):
    lab.sweep("staged", params={"y": 3, "pause": 1.5}, grid={"x": [1, 2, 3, 4]})
    lab.run()
    lab.run("name=other", "x=5")
    assert lab.calls("stage") == {"3.0": 1}
    rows = lab.results() + lab.results(name="other")
    assert [row["metrics"]["loss"]["mean"] for row in rows] == [10, 11, 12, 13, 14]
    assert all(row["metrics"]["runtime_s"]["mean"] >= 1.5 for row in rows)


def test_more_resources_than_exist_are_refused_before_any_trial(lab):
    lab.sweep(resources={"cpu": 5000})
    assert "s.yaml: resources: a trial must fit one node, got cpu: 5000" in lab.run(code=2).stderr
    assert not lab.calls()
