import csv
import io
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from shelf import around, noise_levels, row


def printed(lab, form, *options, code=0):
    return lab.harness("results", "s", "--format", form, *options, code=code)


def test_csv_has_exact_numbers_and_no_formula(swept):
    rows = list(csv.DictReader(io.StringIO(printed(swept, "csv").stdout)))
    assert [float(row["loss"]) for row in rows[:6]] == [
        row["metrics"]["loss"]["mean"] for row in swept.results()[:6]
    ]
    assert {row["label"] for row in rows} == {"", "plain", "'" + swept.hostile}
    paper = list(csv.DictReader(io.StringIO(printed(swept, "csv", "--paper").stdout)))
    assert [row["label = plain: loss (published)"] for row in paper] == ["", "", "", "99.5"]


def test_markdown_has_the_papers_layout_and_keeps_labels_as_text(swept):
    tokens = MarkdownIt().enable("table").parse(printed(swept, "markdown").stdout)
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text", "strong_open", "strong_close"}
    texts = ["".join(part.content or part.markup for part in cell) for cell in cells]
    assert texts[:3] == ["x", "label = plain: loss", f"label = {swept.hostile}: loss"]
    assert texts[4:-1:4] == ["1e-05", "0.1", "3", "10"]
    assert texts[5:-1:4] == ["**0.01 ± 0.01** †", "0.02 ± 0.01", "", "100.01 ± 0.01 (99.5)"]
    assert texts[15] == "diverged" and "as published in A & B (2020)" in texts[-1]


def test_rows_columns_and_statistics_can_be_chosen(swept):
    lines = printed(swept, "markdown", "--rows", "x", "--metrics", "gain,loss", "--statistics", "max").stdout
    assert "| 10 | **10.00000** | 100.02 |" in lines and "| 1e-05 | 0.00001 | **0.02** |" in lines
    assert "Did you mean 'label'" in printed(swept, "table", "--rows", "lable", code=2).stderr


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
def test_latex_compiles(swept, tmp_path):
    tables = [
        printed(swept, "latex", *options).stdout for options in ([], ["--ranking"], ["--rows", "label,x"])
    ]
    assert r"\textbf{0.01 $\pm$ 0.01}" in tables[0]
    body = "\n\n".join(tables)
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def body(markdown):
    """Each row's cells, with means alone."""
    lines = [line for line in markdown.splitlines() if line.startswith("|")]
    return [re.sub(r" ± [\d.]+|\.0+\b", "", line.strip("| ")).split(" | ") for line in lines[2:]]


def test_a_condition_that_the_layout_leaves_out_is_added(noisy):
    table = noisy.printed("noisy", form="markdown", rows="network")
    assert body(table) == [
        ["0", "unet", "**21** †"],
        ["0", "wide", "18"],
        ["10", "unet", "31"],
        ["10", "wide", "**34** †"],
    ]
    assert "it has the best by psnr over lr." in table


@pytest.mark.parametrize("layout", [{"rows": "db", "columns": "network"}, {"rows": "network,db"}, {}])
def test_bold_is_within_a_condition_in_any_layout(noisy, layout):
    table = noisy.printed("noisy", form="markdown", **layout)
    assert sorted(re.findall(r"\*\*(\d+)", table)) == ["21", "34"]


def test_without_conditions_each_block_of_each_column_has_its_best(shelf):
    shelf.put("s", noise_levels())
    table = shelf.printed("s", form="markdown", rows="db,network", columns="lr")
    assert re.findall(r"\*\*(\d+)", table) == ["20", "21", "33", "34"]


@pytest.mark.parametrize("conditions", [[], ["split"]])
def test_a_cell_never_takes_the_better_of_validation_and_test(shelf, conditions):
    choosing = [
        row({"net": net, "lr": lr, "split": "val"}, around(30 + lr), phase="chooses")
        for net in "ab"
        for lr in (1, 2)
    ]
    shelf.put("s", choosing, conditions=conditions, complete=False, table={"rows": ["net"]})
    early = shelf.printed("s", form="latex")
    assert "has not run yet" in early and "32" not in early
    tested = [
        row({"net": n, "lr": 2, "split": "test"}, around(v), phase="reports")
        for n, v in [("a", 20), ("b", 25)]
    ]
    shelf.put("s", tested, conditions=conditions, table={"rows": ["net"]})
    assert body(shelf.printed("s", form="markdown")) == [["a", "20"], ["b", "**25** †"]]


def test_a_tuned_method_joins_the_baselines_as_one_row(shelf):
    baselines = [
        row({"method": name, "alpha": alpha, own: 1}, around(level - alpha), plugins={name: name})
        for alpha in (2, 3)
        for name, own, level in [("hio", "beta", 20), ("dir", "t", 26)]
    ]
    shelf.put("base", baselines, conditions=["alpha"], swept=["method", "alpha"])
    mine = [
        row({"method": "raar", "alpha": alpha, "beta": beta}, around(value), plugins={"raar": "1"}, **phase)
        for alpha, beta, value, phase in [
            (2, 0.5, 40, {"phase": "chooses"}),
            (2, 0.5, 25, {"phase": "reports", "own_seeds": [10, 11, 12]}),
            (3, 0.8, 21, {"phase": "reports", "own_seeds": [10, 11, 12]}),
        ]
    ]
    shelf.put("mine", mine, conditions=["alpha"], swept=["alpha", "beta"])
    assert body(shelf.printed("base", "mine", form="markdown")) == [
        ["2", "hio", "18"],
        ["2", "dir", "24"],
        ["2", "raar", "**25** †"],
        ["3", "hio", "17"],
        ["3", "dir", "**23** †"],
        ["3", "raar", "21"],
    ]
    across = shelf.printed("base", "mine", form="markdown", columns="alpha")
    assert body(across)[2] == ["raar", "**25** †", "21"]


def test_a_tuned_baseline_gets_a_row_beside_its_untuned_self(shelf):
    for name, beta, value in [("base", 0.9, 20), ("tuned", 0.7, 22)]:
        shelf.put(name, [row({"method": "hio", "beta": beta}, around(value))], swept=["method"])
    table = shelf.printed("base", "tuned", form="markdown", rows="method")
    assert body(table) == [["hio", "base", "20"], ["hio", "tuned", "**22** †"]]


def test_bold_covers_what_cannot_be_told_from_the_best(shelf):
    values = {"a": [20, 22, 21], "b": [21.5, 19, 20.5], "c": [2.25, 2.75, 2.5]}
    shelf.put("s", [row({"net": net}, seeds) for net, seeds in values.items()])
    table = shelf.printed("s", form="markdown", rows="net")
    assert "| **21.00 ± 1.00** |" in table and "| **20.33 ± 1.26** |" in table and "| 2.50 ± 0.25 |" in table
    assert "†" not in table


def test_times_from_other_hardware_are_not_bold_against_each_other(shelf):
    shelf.put("cpu", [row({"x": x}, around(20 + x), runtime_s=around(10 * x)) for x in (1, 2)])
    shelf.put("gpu", [row({"x": 3}, around(23), runtime_s=around(1))], setup="cpu=1 gpu=1 on Loom")
    table = shelf.printed("cpu", "gpu", form="markdown", metrics="psnr,runtime_s")
    assert body(table) == [["1", "21", "**10** †"], ["2", "22", "20"], ["3", "**23** †", "1"]]
    assert "other resources or hardware" in table


def test_a_published_figure_stays_with_its_own_condition(noisy):
    figures = [{"db": db, "network": "unet", "psnr": 50 + db} for db in (0, 10)]
    layout = {"rows": ["network"], "published": {"source": "A", "rows": figures}}
    noisy.put("s", noise_levels(), conditions=["db"], table=layout)
    assert re.findall(r"\| (\d+) \| unet .*\((\d+)\)", noisy.printed("s", form="markdown")) == [
        ("0", "50"),
        ("10", "60"),
    ]
