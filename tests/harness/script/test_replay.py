"""A replay in a project that has been copied or moved uses what is there."""

import shutil

import pytest

from harness import Metric
from harness.task.command import Command
from harness.task.moving import replayed
from lab import Lab

TASK = """
from pathlib import Path
from typing import Annotated
from harness import Metric, Params, Plugin, Slot, task
class P(Params):
    data: Path
    method: Annotated[Plugin, Slot(group="", arguments=(), default=None)]
@task(metrics={"loss": Metric("min")})
def digits(params: P, ctx):
    return {"loss": 100 + 10 * params.method() + int(params.data.read_text())}
"""


@pytest.mark.slow
def test_the_copys_task_plugin_and_input(lab, tmp_path):
    sweep = "task: ../task.py\nparams: {data: ../in/n, method: ../mine.py:f}"
    lab.write({"task.py": TASK, "mine.py": "def f(): return 1", "in/n": "1", "sweeps/s.yaml": sweep})
    lab.harness("run", "sweeps/s.yaml")
    [run] = lab.runs()
    copy = Lab(shutil.copytree(lab.folder, tmp_path / "else" / "where"))
    copy.write({"task.py": TASK.replace("100", "200"), "mine.py": "def f(): return 3", "in/n": "4"})
    assert copy.once("--from", run.info.run_id)["loss"] == 234
    assert lab.once("--from", run.info.run_id)["loss"] == 111
    shutil.rmtree(lab.folder)
    assert Lab(tmp_path).once("--from", run.info.run_id, "--out", copy.out)["loss"] == 234


@pytest.fixture
def projects(tmp_path):
    for project in ("old", "deep/new"):
        Lab(tmp_path / project).write({"task.py": "", "in/n": "", "mine.py": ""})
    (tmp_path / "old" / "only-here").touch()
    (tmp_path / "shared").touch()
    return tmp_path / "old", tmp_path / "deep" / "new"


def stored(project, others):
    values = {"data": [f"{project}/in/n"], "method": f"{project}/mine.py:f", "n": 1, "text": "/a//b/"}
    return f"{project}/task.py:t", values | others


@pytest.mark.parametrize("kind", ["with its store", "with a store elsewhere", "stored by 0.2.0"])
def test_paths_follow_the_project(projects, tmp_path, kind):
    old, new = projects
    outs = [tmp_path / "out"] * 2 if "elsewhere" in kind else [old / "out", new / "out"]
    others = {"outside": f"{tmp_path}/shared", "left": f"{old}/only-here"}
    then = [] if "0.2.0" in kind else [str(outs[0]), str(old)]
    *found, notes = replayed(*stored(old, others), then, [outs[1], new])
    assert tuple(found) == stored(new, others)
    assert notes[1:] == [f"{new}/only-here is missing, so {old}/only-here is used"]


def test_a_command_follows_its_script_and_no_other_folder(projects):
    old, new = projects
    before, after = (
        Command(folder, ("python", "task.py"), {"a": Metric("min")}).reference for folder in projects
    )
    then = [str(old / "out"), str(old)]
    assert replayed(before, {}, then, [new / "out", new])[0] == after
    assert replayed(before, {}, then, [old / "out", old / "in"]) == (before, {}, [])
