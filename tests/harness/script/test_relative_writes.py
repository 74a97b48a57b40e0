"""What a trial writes by a relative path joins its files, and the user's stay as they are."""

import pytest

from lab import contents

MINE = {
    **dict.fromkeys(["model.pt", "log.txt", "old.txt", "gone.txt", "out/a.txt", "wiped/a.txt"], "mine"),
    "data/a/1.txt": "1",
    "data/b/c/2.txt": "2",
    "more/3.txt": "3",
    "../beside/4.txt": "4",
}
PYTHON = """
import glob, os, shutil, sqlite3, subprocess
from pathlib import Path

def work():
    Path("model.pt").write_text("new")
    with open("log.txt", "a") as log:
        log.write("+")
    os.rename("old.txt", "renamed.txt")
    os.remove("gone.txt")
    shutil.rmtree("wiped")
    (Path("out").resolve() / "a.txt").write_text("resolved")
    Path(os.getcwd(), "data/cache.txt").write_text("10")
    Path("../beside/new.txt").write_text("up")
    os.symlink(os.path.abspath("model.pt"), "last.pt")
    subprocess.run("echo sh >more/3.txt", shell=True, check=True)
    walked = [f"{parent}/{name}" for parent, _, names in os.walk("data") for name in names]
    assert len(list(Path().rglob("[12].txt"))) == 2 and not os.path.exists("gone.txt")
    os.chdir(Path(__file__).parent / "out")
    Path("b.txt").write_text("moved")
    os.chdir("..")
    return sum(int(Path(name).read_text()) for name in [*walked, "../beside/4.txt"])
"""
WRITTEN = {
    "model.pt": b"new",
    "log.txt": b"mine+",
    "renamed.txt": b"mine",
    "out/a.txt": b"resolved",
    "data/cache.txt": b"10",
    "parent/beside/new.txt": b"up",
    "more/3.txt": b"sh\n",
    "out/b.txt": b"moved",
}
TASK = """
from toys import Bowl, note, toy
@toy
def task(params: Bowl, ctx):
    return {"loss": work()}
"""


def users_files(lab):
    return {name: found for name, found in contents(lab.folder.parent).items() if "harness-out" not in name}


@pytest.mark.parametrize("kind", ["task", "command"])
def test_python(trials, lab, kind):
    lab.write({**MINE, "task.py": PYTHON + TASK, "train.py": f"{PYTHON}print('loss:', work())"})
    run = trials("python train.py") if kind == "command" else trials(task="task.py")
    before = users_files(lab)
    for trial in (run(), run()):
        assert trial.metrics.get("loss") == 17, trial.error
        assert trial.files.pop("last.pt") == trial.folder / "model.pt"
        assert {name: found for name, found in trial.files.items() if name != "output.log"} == WRITTEN
        assert not (trial.folder.parent / "mirror").exists()
    assert users_files(lab) == before and not trial.changed()
    lab.write({"data/b/c/2.txt": "5"})
    assert trial.changed() == ["data/b/c/2.txt"]


def test_another_program(trials, lab):
    script = """
        echo new >model.pt; echo + >>log.txt; rm -r wiped/* gone.txt; mkdir -p out/deep
        cd out; echo 1 >deep/b
        echo loss=$(find ../data -type f | wc -l)$(cat ../../beside/4.txt); printf x >>../large
    """
    lab.write({**MINE, "run.sh": script})
    run, before = trials("sh run.sh"), users_files(lab)
    trial = run()
    assert trial.files.pop("output.log") == b"loss=24\n"
    assert trial.files == {"model.pt": b"new\n", "log.txt": b"mine+\n", "out/deep/b": b"1\n", "large": b"x"}
    assert users_files(lab) == before and not trial.notes


@pytest.mark.slow
def test_libraries_that_write_from_compiled_code(trials, lab):
    work = """
        import h5py, sqlite3, torch
        def work():
            torch.save(torch.ones(1), "model.pt")
            with h5py.File("out/a.txt", "w") as file:
                file["n"] = 2
            sqlite3.connect("data/db").execute("create table t (n)")
            return torch.load("model.pt") + h5py.File("out/a.txt")["n"][()]
    """
    lab.write({**MINE, "work.py": work, "task.py": f"from work import work{TASK}"})
    before = users_files(lab)
    trial = trials(task="task.py")()
    assert trial.metrics["loss"] == 3 and trial.files.keys() == {"model.pt", "out/a.txt", "data/db"}
    assert users_files(lab) == before and not [read for read in trial.reads if read.kind != "code"]


def test_a_resumed_trial_finds_its_files_where_it_wrote_them(trials, lab):
    task = """
        import os
        from pathlib import Path
        from toys import Bowl, toy
        @toy
        def task(params: Bowl, ctx):
            ctx.artifact("log.txt").write_text("artifact")
            attempt = (ctx.restore() or 0) + 1
            with open("log.txt", "a") as log:
                log.write(str(attempt))
            ctx.checkpoint(attempt)
            return {"loss": attempt} if attempt == 3 else 1 / 0 if attempt == 2 else os._exit(1)
    """
    lab.write({"task.py": task})
    run = trials(task="task.py")
    *_, last = (run(folder="same") for _ in range(3))
    assert last.files == {"log.txt": b"artifact", "log-2.txt": b"123"}


def test_a_cached_stage_leaves_a_trial_as_a_computed_one_does(trials, lab):
    task = """
        from pathlib import Path
        from toys import Bowl, note, toy
        def saving():
            note("saving")
            Path("made").mkdir()
            Path("made/n").write_text("1")
        def pointing():
            return Path("data/a/1.txt").resolve()
        def reading():
            return int(Path("own").read_text())
        @toy
        def task(params: Bowl, ctx):
            ctx.stage(saving)
            Path("own").write_text(str(ctx.seed))
            digits = [Path("made/n").read_text(), ctx.stage(pointing).read_text(), str(ctx.stage(reading))]
            return {"loss": int("".join(digits))}
    """
    lab.write({**MINE, "task.py": task})
    run = trials(task="task.py")
    assert [run(seed).metrics.get("loss") for seed in (1, 2)] == [111, 112]
    assert lab.calls("saving").total() == 1
