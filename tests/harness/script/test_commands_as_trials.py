"""One trial of a command: its results, its failures, and the files that it depends on."""

import os
import subprocess
import sys

import pytest

from lab import survivors


def test_values_stay_text_and_the_last_value_is_the_result(trials, lab):
    lab.write(
        {"show.sh": 'printf "%s\\n" "$1" "$HARNESS_SEED" >seen; echo loss=3; echo loss: 2 >/dev/stderr'}
    )
    value = "a b; touch x $(touch y) `z` '\" {seed} *"
    trial = trials("sh show.sh {x}", x=value)(seed=4)
    assert (trial.outcome, trial.metrics["loss"], trial.curve()) == ("finished", 2, [(1, 3), (2, 2)])
    assert trial.files == {"seen": f"{value}\n4\n".encode(), "output.log": b"loss=3\nloss: 2\n"}
    assert "no {seed}" in trial.notes[0]


def test_each_way_to_end(trials, lab):
    run = trials("sh -c {line}", line="", metrics=["loss", "other"])
    failed = run(line="seq 1000; echo loss=1; echo it broke >&2; exit 4")
    assert failed.outcome == "failed" and "  1000\n  loss=1\n  it broke\n" in failed.error
    assert "exit code 4" in failed.error and "\n  900\n" not in failed.error
    assert "signal 11" in run(line="kill -SEGV $$").error
    assert (
        "What did: epoch, val_loss, acc. Did you mean val_loss?"
        in run(line="echo epoch=1 val_loss=1 acc:2").error
    )
    assert run(line="echo loss=nan").outcome == "diverged"
    lingering = run(line="sleep 600 & echo loss=1")
    assert lingering.outcome == "finished" and "other never appeared" in lingering.notes[0]
    late = run(line="echo 1 >partial; sleep 600 & sleep 600", timeout=3)
    assert "timeout" in late.error and late.files["partial"] == b"1\n"
    assert not survivors([process for process in lab.processes() if process.name() == "sleep"])


def test_a_script_runs_as_it_was_loaded_and_depends_on_what_it_read(trials, lab):
    script = """
        import importlib, model
        lazy = importlib.import_module("lazy")
        print("loss:", model.N + lazy.N + int(open("conf/a.yaml").read()[3]))
    """
    files = {"model.py": "N = 1", "lazy.py": "N = 10", "conf/a.yaml": "n: 5\n", "unread.txt": ""}
    lab.write({"train.py": script, **files})
    run = trials("python train.py")
    lab.write({"train.py": "edited(", "model.py": "N = 2"})
    trial = run()
    assert trial.metrics["loss"] == 16 and trial.files.keys() == {"output.log"}
    lab.write({"lazy.py": "N = 10  # ten", "conf/a.yaml": "n: 5  # five\n", "unread.txt": "1", "new.py": ""})
    assert trial.changed() == []
    lab.write({"lazy.py": "N = 11", "conf/a.yaml": "n: 6\n"})
    assert sorted(trial.changed()) == ["conf/a.yaml", "lazy.py"]


def test_a_module_of_a_package_and_a_variable(trials, lab):
    main = "import os\nfrom .model import N\nprint(f'loss={N}{os.environ[\"DIGIT\"]}')"
    lab.write({"pack/__init__.py": "", "pack/__main__.py": main, "pack/model.py": "N = 1"})
    run = trials("DIGIT={x} python -m pack", x=2)
    lab.write({"pack/model.py": "N = 3"})
    assert run().metrics["loss"] == 12


def test_another_program_depends_on_the_files_that_it_has_read(trials, lab):
    lab.write(
        {"run.sh": "cat $1 conf/fixed; head -c1 large", "named": "loss=1\n", "conf/fixed": "", "unread": ""}
    )
    (probe := lab.folder / "probe").touch()
    os.utime(probe, (0, 0))
    probe.read_bytes()
    for name in ("large", "large-unread"):
        (lab.folder / name).touch()
        os.truncate(lab.folder / name, 20_000_000)
    trial = trials("sh run.sh named")()
    lab.write(dict.fromkeys(["named", "conf/fixed", "unread", "large", "large-unread"], "edited"))
    by_access_time = ["conf/fixed", "large"] if probe.stat().st_atime else []
    assert sorted(trial.changed()) == [*by_access_time, "named"]


def test_a_python_without_the_harness(trials, lab, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", lab.folder / "env"], check=True)
    lab.write({"train.py": "print(open('data').read()); open('data', 'a').write('1')", "data": "loss=2"})
    trial = trials("env/bin/python train.py")()
    assert (trial.metrics["loss"], trial.files["data"]) == (2, b"loss=21")
    assert (lab.folder / "data").read_text() == "loss=2" and [read.path for read in trial.reads] == [
        f"{lab.folder}/data"
    ]


def test_once_check_and_list_take_the_sweep_file(lab):
    sweep = "command: echo loss={x}\nmetrics: {loss: min}\ngrid: {x: [1, 2]}"
    lab.write({"s.yaml": sweep})
    assert lab.once("s.yaml", "x=5")["loss"] == 5
    assert "ok      the same seed gives the same numbers" in lab.harness("check", "s.yaml").stdout
    assert "command: echo loss={x}" in lab.harness("list", "s.yaml").stdout


@pytest.mark.slow
def test_a_night_runs_the_old_commit_on_todays_data(lab):
    sweep = "command: sh run.sh //x\nmetrics: {loss: min, runtime_s: {best: min, unit: s, tolerance: 100}}"
    lab.write({"s.yaml": sweep, "run.sh": "echo loss=$(cat data/n)$(cat conf)", "conf": "1", "data/n": "4"})
    for command in (["init", "-q"], ["add", "run.sh", "conf"], ["commit", "-qm", "a script"]):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *command], cwd=lab.folder, check=True
        )
    lab.write({"conf": "9"})
    [line] = [
        line.split()
        for line in lab.harness("nightly", "s.yaml", "--against", "HEAD", code=1).stdout.splitlines()
        if " loss " in line
    ]
    assert line[:5] == ["regressed", "s", "loss", "41", "49"]


def test_reads_count_though_the_output_folder_is_among_the_caches(trials, lab, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    lab.out = tmp_path / ".cache" / "out"
    lab.write({"train.py": "print(open('data').read())", "data": "loss=1"})
    assert [read.path for read in trials("python train.py")().reads] == [f"{lab.folder}/data"]
