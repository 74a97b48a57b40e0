import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.sweep.loading import shipped_sweeps
from harness.task.loading import installed_tasks


def test_once_writes_straight_into_out(lab):
    done = lab.harness("once", "toys.py:bowl", "x=3", "--seed", 4, "--json", "--out", "one")
    metrics = json.loads(done.stdout)["metrics"]
    assert metrics["loss"] == 9.04 and metrics["runtime_s"] > 0
    written = {path.name for path in (lab.folder / "one").iterdir()}
    assert written == {"picture.png", "trial.json", "trial-curves.csv"}
    assert (
        json.loads(lab.harness("once", "toys.py:bowl", "fault=nan", "--json").stdout)["status"] == "diverged"
    )
    assert "cracked" in lab.harness("once", "toys.py:bowl", "fault=raise", code=3).stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["once", "toys.py:bowl", "x=1,2"], "one value"),
        (["once", "--from", "abc"], "no run"),
        (["once", "broken.py:x"], "broken.py, line 1"),
        (["run", "quikstart"], "Did you mean 'quickstart'"),
        (["results", "nothing"], "unknown sweep 'nothing'"),
        (
            ["results", "s", "--tracking-uri", "postgresql://me:secret@127.0.0.1/db"],
            "'postgresql://127.0.0.1/db'",
        ),
        (["once", "toys.py:bowl", "--out", "toys.py"], "toys.py"),
        (["cache", "--max-size", "lots"], "'lots'"),
    ],
)
def test_bad_input_exits_2(lab, arguments, said):
    (lab.folder / "broken.py").write_text("import not_installed")
    assert said in lab.harness(*arguments, code=2).stderr


def test_a_stage_follows_the_source_that_it_depends_on_and_no_other(lab):
    files = {
        "mine.py": """
from harness import Metric, task
from steps import step
from toys import Bowl
@task(metrics={"loss": Metric("min")})
def mine(params: Bowl, ctx):
    return {"loss": ctx.stage(step)}
""",
        "steps.py": """
import toys
def step():
    from deep.er import N
    toys.note("stage")
    return N
""",
        "deep/er.py": "N = 1\n",
    }
    (lab.folder / "deep").mkdir()

    def loss(edits):
        for name, text in edits.items():
            (lab.folder / name).write_text(text)
            os.utime(lab.folder / name, (0, 0))  # as when an edit falls in the same second as the last
        return json.loads(lab.harness("once", "mine.py", "--json").stdout)["metrics"]["loss"], lab.calls(
            "stage"
        ).total()

    assert loss(files) == (1, 1)
    assert loss({"mine.py": files["mine.py"] + "UNRELATED = 1\n"}) == (1, 1)
    assert loss({"deep/er.py": "N = 2\n"}) == (2, 2)
    assert not list(lab.folder.rglob("__pycache__"))


def test_cache_shows_and_prunes_the_least_recently_used(lab):
    for y in (1, 2, 1):
        lab.harness("once", "toys.py:staged", f"y={y}")
    assert lab.harness("cache").stdout.splitlines()[2].split()[:2] == ["slow_square", "2"]
    size = max(path.stat().st_size for path in lab.out.glob("cache/*.stage"))
    assert "removed 1" in lab.harness("cache", "--max-size", size).stdout
    lab.harness("once", "toys.py:staged", "y=1")
    assert lab.calls("stage") == {"1.0": 1, "2.0": 1}
    assert "removed" not in lab.harness("cache", "--older-than", 1).stdout
    assert "removed 1" in lab.harness("cache", "--clear").stdout


def test_check_passes_sound_tasks_and_names_what_is_wrong_with_others(lab):
    assert "ok      a trial resumed" in lab.harness("check", "toys.py:walk").stdout
    assert "ok      cached stages" in lab.harness("check", "toys.py:staged").stdout
    assert "FAILED  the same seed" in lab.harness("check", "toys.py:sloppy", code=3).stdout
    toys = lab.folder / "toys.py"
    toys.write_text(toys.read_text().replace("(step + 1, position)", "(step + 1, 0)"))
    assert "FAILED  a trial resumed" in lab.harness("check", "toys.py:walk", code=3).stdout


def test_the_manuals_task_is_swept_without_a_sweep_file(lab):
    page = (Path(__file__).parents[3] / "docs" / "tasks.md").read_text()
    (lab.folder / "tv.py").write_text(page.split("```python")[1].split("```")[0])
    lab.harness("run", "tv.py", "weight=0.001,0.1", "seeds=2")
    assert [(row["params"]["weight"], row["seeds"]) for row in lab.results(name="tv")] == [
        (0.1, 2),
        (0.001, 2),
    ]
    assert lab.results(name="./tv.py:tv") == lab.results(name="tv")
    assert "thz_dop: 2 configurations" in lab.harness("run", "thz_dop", "lr=1,2", "--dry-run").stdout


def test_list_shows_every_task_and_sweep(lab):
    listed = lab.harness("list").stdout
    assert all(name in listed for name in [*installed_tasks(), *shipped_sweeps(), "alpha", "psnr (max, dB)"])


@pytest.mark.parametrize("arguments", [["--help"], ["run", "s.yaml", "--dry-run"], ["results", "s"]])
def test_commands_that_run_nothing_import_nothing_heavy(lab, arguments):
    lab.sweep(search={"x": {"low": 0, "high": 1}})
    command = [sys.executable, "-X", "importtime", "-m", "harness", *arguments]
    lines = subprocess.run(command, cwd=lab.folder, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported and not imported & {"ray", "torch", "mlflow", "optuna", "pandas"}


def test_the_python_api_runs_a_sweep_and_returns_a_frame(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    frame = harness.run({"task": "./toys.py:bowl", "seeds": 2}, x=[2, 1e-5], label="a, b")
    assert frame[["x", "label", "status", "seeds"]].values.tolist() == [
        [1e-5, "a, b", "finished", 2],
        [2, "a, b", "finished", 2],
    ]
    assert frame["loss.max"][1] == 4.01 and frame.equals(harness.results("bowl"))
    with pytest.raises(harness.InputError, match="Did you mean 'steps'"):
        harness.run({"task": "./toys.py:bowl"}, stepz=1)


def test_results_are_never_put_where_a_ray_job_would_delete_them(lab):
    lab.sweep()
    assert "Ray deletes" in lab.run("--out", "runtime_resources/working_dir_files/job/out", code=2).stderr
