import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboards.report.trends import change_points, nights_context
from dashboards.views.preparing import Preparer
from harness.nightly.findings import Finding, Readings
from harness.nightly.history import read_history, store_night
from harness.records import NightRecord
from harness.tracking.store import open_store

# A step that passes, a broken night, a regression that lasts, its repair, and a broken night at the end.
NIGHTS = [
    (20, None),
    (20.3, "pass"),
    (None, "broken"),
    (18, "regressed"),
    (18, "regressed"),
    (20, "pass"),
    (None, "broken"),
]


@pytest.fixture
def history(lab):
    store = open_store(lab.out, None)
    for place, (psnr, verdict) in enumerate(NIGHTS):
        seeds = {
            "0": {"outcome": "finished" if psnr else "failed", "metrics": {"psnr": psnr} if psnr else {}}
        }
        readings = Readings(
            "x=1", "", seeds, metrics={"psnr": {"best": "max", "unit": "dB", "tolerance": 0.1}}
        )
        night = NightRecord(f"n{place}", place, f"commit{place}", False, "Abacus", {"k": asdict(readings)})
        night.verdict, night.accepted = verdict or "pass", not verdict
        if verdict:
            figures = ("psnr", verdict, "", 20, psnr, psnr - 20) if psnr else ("", verdict)
            night.findings = [asdict(Finding("x=1", *figures))]
        store_night(store, "suite", night, {}, "")
    return read_history(store, "suite")


def test_the_trend_page_keeps_its_history_and_names_only_what_a_night_found(history):
    page = nights_context("suite", history)
    [chart] = page["charts"]["trends"]
    drawn = chart.figure.axes[0].lines[0].get_ydata()
    assert drawn == pytest.approx([psnr or np.nan for psnr, _ in NIGHTS], nan_ok=True)
    assert chart.caption.endswith("Changed at night 4 (commit1..commit3).")
    [change] = [[cell.text for cell in row] for row in page["changes"].rows]
    assert change[:7] == ["4", "commit1..commit3", "regressed", "x=1", "psnr", "20", "18"]


@pytest.mark.parametrize("names", [[], ["suite"]])
def test_a_suite_has_views_of_its_nights(lab, history, names):
    [prepared] = Preparer(names, [], lab.out, None).first()
    state = json.loads(prepared.views[0].saved()["state"])
    runs = lab.client.search_runs(
        [prepared.experiment], state["searchFilter"], order_by=[state["orderByKey"]]
    )
    assert [run.data.tags["harness.verdict"] for run in runs] == [v or "pass" for _, v in reversed(NIGHTS)]
    regressed = runs[3].data
    assert regressed.metrics == {"night": 4, "psnr of x_1 k": 18}
    assert "psnr of x=1 regressed -2" in regressed.tags["harness.changes"]
    assert read_history(open_store(lab.out, None), "suite").nights.keys() == history.nights.keys()


@given(st.integers(0, 1000), st.integers(3, 27))
def test_change_points_find_a_step_and_not_noise(seed, where):
    noise = np.random.default_rng(seed).normal(1, 0.005, 30)
    assert change_points(noise, 0.05) == []
    assert change_points(noise + 0.1 * (np.arange(30) >= where), 0.05) == [where]


def test_a_drift_past_the_tolerance_is_a_change_point():
    assert change_points([20.5, 20.47, 20.44, 20.44, 20.44], 0.05) == [1]
