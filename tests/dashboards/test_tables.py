import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt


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
    assert texts[5:-1:4] == ["**0.01 ± 0.01**", "0.02 ± 0.01", "", "100 ± 0.01 (99.5)"]
    assert texts[15] == "diverged" and "as published in A & B (2020)" in texts[-1]


def test_rows_columns_and_statistics_can_be_chosen(swept):
    lines = printed(swept, "markdown", "--rows", "x", "--metrics", "gain,loss", "--statistics", "max").stdout
    assert "| 10 | **10** | 100 |" in lines and "| 1e-05 | 1e-05 | **0.02** |" in lines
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
