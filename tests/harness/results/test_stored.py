import shutil
import subprocess
import sys

import harness
from lab import Lab, contents
from shelf import Shelf, around, noise_levels, row


def test_reading_merges_the_outbox_and_changes_nothing_even_in_a_moved_folder(shelf, tmp_path):
    cases = [[20.0, 30, 25, 27]]
    shelf.put("s", [row({"x": 1}, cases)], pictures=True)
    shelf.put("s", [row({"x": 2}, [[value + 5 + value / 100 for value in cases[0]]])], deliver=False)
    moved = Shelf(Lab(tmp_path / "moved"))
    shutil.copytree(shelf.out, moved.out)
    before = contents(moved.out)
    frame = harness.results("s", out=moved.out)
    assert frame[["x", "verdict"]].values.tolist() == [[2, "best"], [1, "worse"]]
    assert contents(moved.out) == before

    subprocess.run(["chmod", "-R", "a-w", moved.out], check=True)
    try:
        assert [r["verdict"] for r in moved.lab.results()] == ["best", "worse"]
    finally:
        subprocess.run(["chmod", "-R", "u+w", moved.out], check=True)
    assert moved.lab.results() == moved.rows("s")
    assert not list(moved.out.glob("outbox/*/")), "the command delivers what was left"


def test_a_sweep_of_release_0_2_0_shows_whole_before_its_outbox_is_delivered(old_lab):
    before = contents(old_lab.out)
    rows = Shelf(old_lab).rows("s")
    assert [(r["params"]["x"], r["rank"], r["seeds"]) for r in rows] == [(x, x, 2) for x in range(1, 5)]
    assert [r["verdict"] for r in rows] == ["best", "worse", "worse", "worse"]
    assert contents(old_lab.out) == before


def test_trials_of_seeds_that_are_no_longer_asked_for_do_not_count(shelf):
    shelf.put("s", [row({"x": 1}, [*around(20), 99]), row({"x": 2}, [*around(10), 500])])
    shelf.put("s", [row({"x": 1}, around(20)), row({"x": 2}, around(10))])
    best, other = shelf.rows("s")
    assert (best["interval"]["seeds"], other["verdict"]) == (3, "worse")


def test_reading_imports_nothing_heavy(shelf):
    shelf.put("s", noise_levels(), conditions=["db"])
    command = [sys.executable, "-X", "importtime", "-m", "harness", "results", "s", "--format", "latex"]
    lines = subprocess.run(command, cwd=shelf.lab.folder, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "pylatexenc" in imported and not imported & {"ray", "torch", "mlflow", "pandas", "matplotlib"}
