import json
import shlex

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboards.data import ContestData
from dashboards.report.comparison import between
from dashboards.report.page import sweep_context
from dashboards.report.parameter_charts import importance
from dashboards.report.ranking_charts import fronts
from dashboards.report.trends import change_points
from harness.results.overview import Results
from shelf import around, quality, row


def test_the_report_works_offline_and_answers_the_question(swept, browser, tmp_path):
    file = tmp_path / "report.html"
    swept.harness("report", "s", "--to", file, "--figures", tmp_path / "figures", "--compare", "search")
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith("data:") or trouble.append(request.url))
    page.goto(file.as_uri())
    assert trouble == [file.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator(".gallery img").count() == 3
    assert "can't be told apart from 1 of its 5" in " ".join(page.locator(".headline").inner_text().split())
    text = page.locator("body").text_content()
    assert all(
        part in text for part in [swept.hostile, "diverged", "the bowl is cracked", "Compared with search"]
    )
    drawn = {"ranking", "against-x", "heat-x-label", "curve-loss"}
    assert {f"{name}.{kind}" for name in drawn for kind in ("png", "pdf")} <= {
        p.name for p in (tmp_path / "figures").iterdir()
    }

    replay = shlex.split(page.locator("pre").last.inner_text())
    assert json.loads(swept.harness(*replay[1:], "--json").stdout)["metrics"]["loss"] == pytest.approx(1e-10)
    attached = swept.client.get_experiment_by_name("s").tags["harness.report"]
    assert (
        tmp_path / swept.client.download_artifacts(attached, "report.html", str(tmp_path / "figures"))
    ).read_text() == file.read_text()


def test_a_search_gets_its_importances_and_its_front(swept):
    results = Results.read(["search"], swept.out, None)
    data = ContestData(results, results.contests[0])
    [chart], [front] = importance(data), fronts(data)
    axes = chart.figure.axes[0]
    assert axes.get_yticklabels()[-1].get_text() == "x" and axes.patches[-1].get_width() > 0.6
    assert len(front.figure.axes[0].lines[0].get_xdata()) == len(data.contest.finished) > 0


def test_no_chart_or_gallery_takes_the_best_over_a_condition(noisy):
    page = sweep_context(noisy.read("noisy"), None, [])
    assert [section["title"] for section in page["sections"]] == ["db=0", "db=10"]
    for section, db in zip(page["sections"], (0, 10), strict=True):
        charts = {chart.name.split("-")[0]: chart for chart in section["charts"]["parameters"]}
        heat = charts["heat"].figure.axes[0].images[0].get_array()
        expected = [[quality(db, network, lr) for lr in (0.1, 1)] for network in ("unet", "wide")]
        assert np.allclose(heat, expected)
        assert not any("best over" in chart.caption for chart in charts.values())
        assert [exhibit.score for exhibit in section["gallery"]][::2] == pytest.approx(
            [np.max(expected), np.min(expected)], abs=0.05
        )
    [across] = page["overall"]
    lines = {line.get_label().strip(): line.get_ydata() for line in across.figure.axes[0].lines}
    assert lines["network=wide lr=1"] == pytest.approx([quality(db, "wide", 1) for db in (0, 10)])


def test_one_page_sets_two_sweeps_side_by_side(noisy, browser):
    noisy.put("mine", [row({"db": db, "network": "mine"}, around(25)) for db in (0, 10)], conditions=["db"])
    file = noisy.lab.folder / noisy.lab.harness("report", "noisy", "mine", "--figures", "f").stdout.strip()
    page = browser.new_page()
    page.goto(file.as_uri())
    assert [text.split(" leads")[0] for text in page.locator(".headline").all_inner_texts()] == [
        "network=mine",
        "network=wide lr=1",
    ]
    assert page.locator("td b").all_inner_texts()[0].startswith("25")
    assert len(list((noisy.lab.folder / "f").glob("heat-*.png"))) == 2


def test_compare_pairs_two_versions_within_each_condition(noisy):
    rows = [row({"db": db, "network": "unet", "lr": 1}, around(v)) for db, v in [(0, 5), (10, 50), (20, 60)]]
    noisy.put("edited", rows, source="b" * 16, conditions=["db"])
    table = between(noisy.read("noisy"), noisy.read("edited"))
    found = {cells[0].text: (round(float(cells[3].text.split()[0])), cells[4].text) for cells in table.rows}
    assert found["db=0: network=unet lr=1"] == (16, "better")
    assert found["db=10: network=unet lr=1"] == (-19, "worse")
    assert len(found) == 4 and "the code of their problem" in table.notes[0]


@given(st.integers(0, 1000), st.integers(3, 27))
def test_change_points_find_a_step_and_not_noise(seed, where):
    noise = np.random.default_rng(seed).normal(1, 0.005, 30)
    assert change_points(noise, 0.05) == []
    assert change_points(noise + 0.1 * (np.arange(30) >= where), 0.05) == [where]


def test_a_drift_past_the_tolerance_is_a_change_point():
    assert change_points([20.5, 20.47, 20.44, 20.44, 20.44], 0.05) == [1]
