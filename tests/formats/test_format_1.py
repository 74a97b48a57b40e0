"""An output folder that release 0.2.0 wrote is still whole.

Its sweep "s" has x = 1 to 4 with two seeds. The trials of x = 3 and 4 wait in an outbox, which a file named
`images` had jammed. The suite "suite" has a baseline.
"""

import io

import numpy as np
import pytest
from PIL import Image


def check_trials(lab):
    curves = lab.snapshot()
    assert set(curves) == {(f"{x}.0", str(seed)) for x in range(1, 5) for seed in range(2)}
    for run in lab.runs():
        x, seed = (int(float(run.data.params[name])) for name in ("x", "seed"))
        assert curves[f"{x}.0", str(seed)] == [
            (0, x + 1),
            (1, x + 1 / 2),
            (2, x + 1 / 3),
            (3, x + seed / 100),
        ]
        files = lab.files(run)
        assert files["note.txt"].decode() == f"{x}.0 {seed}"
        assert np.array_equal(Image.open(io.BytesIO(files["picture.png"])), np.eye(4) * x)
        assert x < 4 or files["images"] == b"a file where MLflow wants a folder"


def test_its_results_pictures_and_outbox_are_whole(old_lab):
    rows = old_lab.results()
    assert [(row["params"]["x"], row["seeds"]) for row in rows] == [(x, 2) for x in range(1, 5)]
    assert [row["metrics"]["loss"]["mean"] for row in rows] == pytest.approx([1.005, 2.005, 3.005, 4.005])
    assert not list(old_lab.out.glob("outbox/*/"))
    old_lab.harness("report", "s", "--to", "report.html")
    assert "data:image/" in (old_lab.folder / "report.html").read_text()
    check_trials(old_lab)
    [run] = [run for run in old_lab.runs() if run.data.metrics["loss"] == 3.01]
    assert old_lab.once("old.py", "--from", run.info.run_id)["loss"] == 3.01


def test_its_trials_can_be_kept_without_running_again(old_lab):
    assert "0 trials to run, 8 done already" in old_lab.run("x=1,2,3,4", "--keep-results").stderr
    check_trials(old_lab)


def test_its_baseline_still_judges_quality_but_no_times(old_lab):
    task = old_lab.folder / "old.py"
    task.write_text(task.read_text().replace("ctx.seed / 100", "ctx.seed / 100 + (params.x == 2) / 4"))
    said = old_lab.harness("nightly", "suite.yaml", code=1).stdout
    [regressed] = [line for line in said.splitlines() if line.startswith("regressed")]
    assert "x=2" in regressed and "+0.25" in regressed
    assert "on quality alone: no time or memory could be judged" in said and "runtime_s" not in said
