import json
import shlex

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dashboards.report.trends import change_points
from harness.results.intervals import holm, paired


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


def test_a_search_gets_its_importances_and_its_front(swept, tmp_path):
    from dashboards.data import load
    from dashboards.report.parameter_charts import fronts, importance

    data = load("search", swept.out, None)
    [chart], [front] = importance(data), fronts(data)
    axes = chart.figure.axes[0]
    assert axes.get_yticklabels()[-1].get_text() == "x" and axes.patches[-1].get_width() > 0.6
    assert len(front.figure.axes[0].lines[0].get_xdata()) == 16


@given(st.integers(0, 1000), st.integers(2, 8))
def test_paired_comparisons_agree_with_scipy(seed, count):
    one, other = np.random.default_rng(seed).normal(size=(2, count))
    estimate, expected = paired(dict(enumerate(one)), dict(enumerate(other))), stats.ttest_rel(one, other)
    assert (estimate.p, *estimate.interval()) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_holm_stops_at_the_first_that_it_keeps():
    assert holm([0.03, 0.001, float("nan"), 0.04]) == [False, True, False, False]


@given(st.integers(0, 1000), st.integers(3, 27))
def test_change_points_find_a_step_and_not_noise(seed, where):
    noise = np.random.default_rng(seed).normal(1, 0.005, 30)
    assert change_points(noise, 0.05) == []
    assert change_points(noise + 0.1 * (np.arange(30) >= where), 0.05) == [where]


def test_a_drift_past_the_tolerance_is_a_change_point():
    assert change_points([20.5, 20.47, 20.44, 20.44, 20.44], 0.05) == [1]
