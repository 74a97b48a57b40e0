"""Which stored trials a sweep takes for its own, after edits and from other sweeps."""

import shutil
from contextlib import contextmanager

import pytest

from lab import Lab, wait_for

READER = '''
"""Reads what users' tasks read."""
from pathlib import Path
from toys import Bowl, note
from harness import Metric, task

HERE = Path(__file__).parent
OFFSET = float((HERE / "config.yaml").read_text())

@task(metrics={"loss": Metric("min")})
def reader(params: Bowl, ctx):
    note(f"trial {params.x:g}")
    loss = OFFSET  # from the top level
    if params.x == 1:
        import lazy
        loss += lazy.TERM
    if params.x == 2:
        loss += sum(float(file.read_text()) for file in Path("data").glob("*.txt"))
    Path(f"scratch-{params.x}").write_text(str(ctx.clock()))
    Path(f"scratch-{params.x}").read_text()
    return {"loss": loss}
'''
FILES = {
    "reader.py": READER,
    "config.yaml": "100",
    "lazy.py": "TERM = 1",
    "data/a.txt": "10",
    "other.txt": "",
}


def write_project(lab):
    (lab.folder / "data").mkdir()
    for name, text in FILES.items():
        (lab.folder / name).write_text(text)
    (lab.folder / "s.yaml").write_text("task: reader.py\ngrid: {x: [0, 1, 2]}")


def losses(lab, **options):
    return {row["params"]["x"]: row["metrics"]["loss"]["mean"] for row in lab.results(**options)}


@pytest.fixture(scope="module")
def swept(tmp_path_factory, empty_database):
    lab = Lab(tmp_path_factory.mktemp("swept"), empty_database)
    write_project(lab)
    lab.run()
    assert losses(lab) == {0: 100, 1: 101, 2: 110}
    return lab


@pytest.fixture
def copy(swept, tmp_path):
    """Which is also a move: the original no longer has the files."""
    with hidden(swept.folder) as elsewhere:
        yield Lab(shutil.copytree(elsewhere, tmp_path / "copy"))


@contextmanager
def hidden(folder):
    elsewhere = folder.rename(folder.with_name(f"{folder.name}-hidden"))
    try:
        yield elsewhere
    finally:
        elsewhere.rename(folder)


@pytest.mark.parametrize(
    ("name", "text", "stale", "named"),
    [
        (
            "reader.py",
            READER.replace("Reads what", "What").replace("  # from", " # at").replace('"', "'"),
            0,
            "",
        ),
        ("other.txt", "never read", 0, ""),
        ("scratch-0.0", "written by the trial", 0, ""),
        ("lazy.py", "TERM = 1  # a comment", 0, ""),
        ("reader.py", READER.replace("= OFFSET", "= 2 * OFFSET"), 3, "reader.py"),
        ("config.yaml", "200", 3, "config.yaml"),
        ("lazy.py", "TERM = 2", 1, "lazy.py"),
        ("data/a.txt", "20", 1, "data/a.txt"),
        ("data/b.txt", "5", 1, "data"),
    ],
    ids=range(9),
)
def test_an_edit_makes_stale_the_trials_that_read_it_and_no_others(copy, name, text, stale, named):
    (copy.folder / name).write_text(text)
    said = copy.run("--dry-run").stdout
    assert f"{3 - stale} done already, {stale} to run" in said
    assert f"{stale} stored trials are stale. Changed: {named}." in said or (
        not stale and "are stale" not in said
    )


def test_stale_trials_run_again_and_the_earlier_results_stay(copy):
    (copy.folder / "data" / "a.txt").write_text("20")
    assert "Changed: data/a.txt" in copy.run().stderr
    assert losses(copy) == {0: 100, 1: 101, 2: 120} and copy.calls() == {"0": 1, "1": 1, "2": 2}
    assert len(copy.results("--all")) == 4


def test_keep_results_accepts_an_edit_once_and_the_runs_say_so(copy):
    (copy.folder / "reader.py").write_text(READER + "UNUSED = 1\n")
    (copy.folder / "lazy.py").write_text("TERM = 0 + 1")
    assert "3 stored trials are kept" in copy.run("--keep-results").stderr
    assert "0 trials to run" in copy.run().stderr and copy.calls().total() == 3
    kept = {run.data.params["x"]: run.data.tags["harness.kept_results_despite"] for run in copy.runs()}
    assert kept == {"0.0": "reader.py", "1.0": "lazy.py, reader.py", "2.0": "reader.py"}
    (copy.folder / "lazy.py").write_text("TERM = 5")
    assert "2 done already, 1 to run" in copy.run("--dry-run").stdout


def test_times_with_other_resources_are_never_reused(copy):
    said = copy.run("resources.cpu=2", "--dry-run").stdout
    assert "0 done already, 3 to run" in said and "resources (they were cpu=1 gpu=0)" in said
    assert (
        "3 to run" in copy.run("resources.cpu=2", "objective=runtime_s", "--keep-results", "--dry-run").stdout
    )
    copy.run("resources.cpu=2", "--keep-results")
    assert all(set(row["metrics"]) == {"loss"} for row in copy.results())


def test_a_sweep_runs_the_code_as_it_was_when_it_started(lab):
    write_project(lab)
    held = READER.replace("    loss = OFFSET", '    while (HERE / "hold").exists(): pass\n    loss = OFFSET')
    (lab.folder / "reader.py").write_text(held)
    (lab.folder / "hold").touch()
    driver = lab.start("run", "s.yaml", "seeds=2")
    wait_for(lab.calls)
    (lab.folder / "reader.py").write_text("half an edit")
    (lab.folder / "lazy.py").write_text("TERM = 2")
    (lab.folder / "hold").unlink()
    lab.finish(driver)
    assert losses(lab) == {0: 100, 1: 101, 2: 110}
    (lab.folder / "reader.py").write_text(held)
    assert "2 stored trials are stale. Changed: lazy.py." in lab.run("seeds=2", "--dry-run").stdout


def test_another_sweeps_trials_count_only_while_they_hold(copy):
    assert "3 done already, 0 to run" in copy.run("name=other", "--dry-run").stdout
    assert "0 done already" in copy.run("name=other", "reuse=sweep", "--dry-run").stdout
    assert "0 done already" in copy.run("name=other", "resources.cpu=2", "--dry-run").stdout
    (copy.folder / "lazy.py").write_text("TERM = 2")
    assert "2 done already, 1 to run" in copy.run("name=other", "--dry-run").stdout
    copy.client.delete_experiment(copy.client.get_experiment_by_name("s").experiment_id)
    assert "0 done already" in copy.run("name=other", "--dry-run").stdout


@pytest.mark.parametrize("store", ["sqlite", pytest.param("server", marks=pytest.mark.slow)])
def test_methods_are_reused_whole_across_sweeps_and_rerun_alone(lab, bench, request, tmp_path, store):
    lab.uri = request.getfixturevalue("server").uri if store == "server" else None
    mine = "def half(x): return x / 2\ndef triple(x): return 3 * x\n"
    (lab.folder / "mine.py").write_text(mine)
    bench(grid={"method": ["identity", "mine.py:half", "mine.py:triple"]}, params={"sigma": 2})
    lab.run("name=first of two")
    (lab.folder / "mine.py").write_text(mine.replace("3 * x", "2 * x"))
    assert "stale. Changed: mine.py" in lab.run("name=first of two", "--dry-run").stdout
    lab.run("name=second of two")
    assert lab.calls() == {"identity 2 0": 1, "half 2 0": 1, "triple 2 0": 2}
    lab.client.delete_experiment(lab.client.get_experiment_by_name("first of two").experiment_id)
    runs = {run.data.params["method"]: run for run in lab.runs(name="second of two")}
    assert {name: run.data.metrics["loss"] for name, run in runs.items()} == {
        "identity": 204,
        "half": 209,
        "triple": 200,
    }
    assert runs["half"].data.tags["harness.reused_from"] == "first of two"
    assert lab.curve(runs["half"]) == [(step, 209) for step in range(8)]
    answer = lab.client.download_artifacts(runs["half"].info.run_id, "answer.txt", str(tmp_path))
    assert (tmp_path / answer).read_text() == "1.0"
