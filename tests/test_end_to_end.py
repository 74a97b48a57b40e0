"""One short pass through every dependency, which .ci/run also makes with their oldest allowed versions."""

import pytest

import harness

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "settings",
    [
        [
            "phase_retrieval",
            "method=hio,dir,best",
            "size=64",
            "limit=1",
            "m=4",
            "s=20",
            "n=50",
            "effort=0.05",
        ],
        ["thz_dop", "method=dop,adamw,best", "size=32", "iterations=5"],
    ],
    ids=lambda settings: settings[0],
)
def test_a_shipped_task_is_swept_and_reported(lab, settings):
    task = settings[0]
    lab.harness("run", *settings)
    assert [row["status"] for row in lab.results(name=task)] == ["finished"] * 3
    assert all(any(name.endswith(".png") for name in lab.files(run)) for run in lab.runs(name=task))
    lab.harness("report", task, "--to", "report.html")
    assert "data:image/" in (lab.folder / "report.html").read_text()


def test_a_search_is_run_and_read_in_every_form(lab):

    lab.sweep(search={"x": {"low": -3, "high": 3}}, budget=14, seeds=2, prune="asha")
    lab.run()
    assert "\\toprule" in lab.harness("results", "s", "--format", "latex").stdout
    assert len(harness.results("s", out=lab.out)) == len(lab.results()) == 14
    best = min(lab.runs(), key=lambda run: run.data.metrics["loss"])
    assert lab.once("--from", best.info.run_id)["loss"] <= best.data.metrics["loss"]
    assert "Usage" in lab.harness("run", "--help").stdout and "thz_dop" in lab.harness("list").stdout
