import json
import re
import shlex

import numpy as np
import pytest

from dashboards.data import ContestData
from dashboards.report.comparison import between
from dashboards.report.page import sweep_context
from dashboards.report.parameter_charts import importance
from dashboards.report.ranking_charts import fronts
from dashboards.report.writing import write_report
from harness.results.overview import Results
from lab import Lab
from shelf import Shelf, around, large_search, quality, row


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

    assert "run this in any folder" in text and "It gave loss = 1e-10." in text
    replay = shlex.split(page.locator("pre").last.inner_text())
    assert json.loads(swept.harness(*replay[1:], "--json").stdout)["metrics"]["loss"] == pytest.approx(1e-10)
    attached = swept.client.get_experiment_by_name("s").tags["harness.report"]
    assert (
        tmp_path / swept.client.download_artifacts(attached, "report.html", str(tmp_path / "figures"))
    ).read_text() == file.read_text()


@pytest.fixture(scope="module")
def large_report(tmp_path_factory, empty_database):
    shelf = Shelf(Lab(tmp_path_factory.mktemp("large"), empty_database))
    shelf.put("s", large_search(), conditions=["db"])
    write_report(["s"], file := shelf.lab.folder / "report.html", shelf.out, None)
    return shelf, file.as_uri()


def cells(table):
    return table.locator("tbody tr:visible").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.innerText))"
    )


def test_the_page_has_the_rankings_numbers_and_its_tables_sort_and_filter(large_report, browser):
    shelf, address = large_report
    page = browser.new_page()
    page.goto(address)
    rows = [r for r in shelf.rows("s") if r["condition"] == {"db": 10}]
    section = page.locator("#ranking-2")
    ranking = section.locator(".ranking")
    assert len(cells(ranking)) == 100
    section.get_by_role("button", name="Show all 110 rows").click()
    for shown, expected in zip(cells(ranking), rows, strict=True):
        assert float(shown[1]) == expected["params"]["lr"] and shown[3] == (expected["verdict"] or "")
        if expected["rank"]:
            assert float(shown[2].split()[0]) == pytest.approx(expected["metrics"]["psnr"]["mean"], abs=0.05)
    ranking.get_by_role("columnheader", name="lr", exact=True).click()
    assert [float(shown[1]) for shown in cells(ranking)] == sorted(r["params"]["lr"] for r in rows)
    section.get_by_label("Filter rows").fill("diverged")
    assert len(cells(ranking)) == 3

    assert "36 failed, 18 diverged, 24 pruned" in page.locator("h2").nth(1).inner_text()
    assert [shown[:2] for shown in cells(page.locator("table").nth(1))] == [
        ["36", "failed"],
        ["18", "diverged"],
        ["24", "pruned"],
    ]
    assert "the 13 configurations that didn't finish" in section.locator("figcaption").all_inner_texts()[2]
    page.locator("#address").fill("http://127.0.0.1:7/?token=t#/experiments/9")
    assert re.fullmatch(
        r"http://127.0.0.1:7/\?token=t#/experiments/1/runs/\w{32}",
        ranking.locator("a").first.get_attribute("href"),
    )


def test_the_page_fits_a_phone_and_prints_whole(large_report, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(large_report[1])
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    pixels_per_point = (
        page.evaluate("Math.min(...[...document.images].map(i => i.width / i.naturalWidth))") * 130 / 72
    )
    assert 10 * pixels_per_point > 9, "the smallest text of a chart"

    page.set_viewport_size({"width": 720, "height": 1000})  # a sheet of A4, upright
    page.emulate_media(media="print")
    assert [len(cells(table)) for table in page.locator(".ranking").all()] == [110, 110]
    assert page.evaluate("document.documentElement.scrollWidth") == 720
    assert page.locator(".scroll").evaluate_all(
        "all => all.every(box => box.scrollHeight <= box.clientHeight + 1)"
    )


def test_cases_are_sorted_by_a_difference_and_shown_side_by_side(shelf, browser):
    scores = {"a": [30.0, 20, 25], "b": [21.0, 22, 24], "c": [10.0, 11, 12]}
    shelf.put("s", [row({"method": name}, [cases]) for name, cases in scores.items()], pictures=True)
    write_report(["s"], file := shelf.lab.folder / "report.html", shelf.out, None)
    page = browser.new_page()
    page.goto(file.as_uri())
    cases = page.locator(".cases")
    cases.get_by_role("columnheader", name="difference").click()
    assert cells(cases) == [
        ["1.png", "20", "22", "11", "-2"],
        ["2.png", "25", "24", "12", "+1"],
        ["0.png", "30", "21", "10", "+9"],
    ]
    cases.get_by_label("second method").select_option("3. method=c")
    assert [shown[-1] for shown in cells(cases)] == ["+9", "+13", "+20"]
    cases.get_by_role("cell", name="2.png").click()
    assert cases.locator("figcaption").all_inner_texts()[1] == "2. method=b: 24 · 2.png, picture"
    page.wait_for_function(
        "() => [...document.querySelectorAll('.pictures img')].filter(i => i.width === 256).length === 3"
    )


def test_compare_uses_one_objective_and_scale_and_names_what_else_differs(shelf):
    for name, goal, size, seeds in [("a", "tiny", 32, [0, 1, 2]), ("b", "psnr", 64, [7, 8, 9])]:
        rows = [row({"x": x, "size": size}, around(x), tiny=around(x * size, spread=0.1)) for x in (1, 2)]
        scales = {} if name == "a" else {"metrics": {"tiny": {"best": "min"}, "psnr": {"best": "max"}}}
        shelf.put(name, rows, objectives=[goal], swept=["x"], seeds=seeds, **scales)
    table = between(shelf.read("a"), shelf.read("b"))
    title, ours, theirs, gap, verdict = (cell.text for cell in table.rows[0])
    assert (title, verdict) == ("Winners: x=1 and x=1", "better")
    assert [float(text.split()[0]) for text in (ours, theirs, gap)] == [32e6, 64e6, -32e6]
    assert "Their fixed parameters differ: size (32 against 64)." in table.notes


def test_long_names_and_scores_near_one_stay_distinct(shelf):
    name = "a_very_long_name_for_a_parameter_that_nobody_wanted_to_shorten_at_all"
    shelf.put("s", [row({name: x}, around(1 - x * 1e-5, spread=1e-7)) for x in (1, 2, 3)])
    [section] = sweep_context(shelf.read("s"), None)["sections"]
    labels = [text.get_text() for text in section["charts"]["leaders"][0].figure.axes[0].texts]
    assert [label[-2:] for label in labels] == ["=1", "=2", "=3"]
    assert [cells[2].text[:7] for cells in section["ranking"].rows] == ["0.99999", "0.99998", "0.99997"]
    assert all(
        f"0.9999{digit}" in shelf.printed("s", form=form) for digit in "987" for form in ("table", "latex")
    )


def test_a_search_gets_its_importances_and_its_front(swept):
    results = Results.read(["search"], swept.out, None)
    data = ContestData(results, results.contests[0])
    [chart], [front] = importance(data), fronts(data)
    axes = chart.figure.axes[0]
    assert axes.get_yticklabels()[-1].get_text() == "x" and axes.patches[-1].get_width() > 0.6
    assert len(front.figure.axes[0].lines[0].get_xdata()) == len(data.contest.finished) > 0


def test_no_chart_or_gallery_takes_the_best_over_a_condition(noisy):
    page = sweep_context(noisy.read("noisy"), None)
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
