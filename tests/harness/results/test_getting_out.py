"""`harness files`, and the DataFrames of trials, curves and cases."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

import harness
from harness.cli.app import app
from shelf import STEPS, Shelf, row


def fill(lab, name):
    """The better weight is 1 where sigma is 1, and 2 where it is 2. A seed's two cases differ by 2."""
    rows = [
        row({"sigma": sigma, "weight": weight}, [[level + seed - 1, level + seed + 1] for seed in (0, 1)])
        for sigma, weight, level in [(1, 1, 30), (1, 2, 20), (2, 1, 5), (2, 2, 10)]
    ]
    Shelf(lab).put(name, rows, pictures=True, conditions=["sigma"])


def files(lab, *arguments):
    """The score of each printed folder's first case, and what is said beside them."""
    where = ["--out", str(lab.out), *(["--tracking-uri", lab.uri] if lab.uri else [])]
    done = CliRunner().invoke(app, ["files", *arguments, *where], catch_exceptions=False)
    tables = [Path(line, "per_image.csv").read_text() for line in done.stdout.splitlines()]
    return [float(table.split()[1].partition(",")[2]) + 1 for table in tables], done.stderr


def test_files_are_found_by_rank_values_and_seed_within_each_condition(lab_of_each_store):
    lab = lab_of_each_store
    fill(lab, "found")
    levels, said = files(lab, "found", "--best")
    assert levels == [30, 10]
    assert "sigma=2 weight=2 seed=0 (sigma=2), finished" in said and "these are 2 configurations" in said
    for arguments, expected in {
        "": [30, 10],
        "--best sigma=2": [10],
        "--rank 2": [20, 5],
        "--rank 2 sigma=1e0 --seed 1": [21],
        "sigma=2": [10, 5],
        "weight=2 sigma=1,2 seed=1": [21, 11],
        "--best weight=1 --all-seeds": [30, 31, 5, 6],
    }.items():
        assert files(lab, "found", *arguments.split())[0] == expected, arguments


@pytest.mark.parametrize(
    ("arguments", "message"),
    {
        "s weight=3": "no configuration has weight=3. They have 1, 2",
        "s wieght=1": "unknown parameter 'wieght'. Did you mean 'weight'",
        "s --rank 3": "there is no rank 3",
        "s --seed 7": "no such trial has seed=7. The seeds are 0, 1",
        "s seed=first": "a seed is a whole number",
        "s best": "KEY=VALUE",
        "s --best --rank 2": "one of the two",
        "other": "unknown sweep 'other'",
    }.items(),
)
def test_a_selection_that_matches_nothing_says_why(lab, arguments, message):
    fill(lab, "s")
    with pytest.raises(harness.InputError, match=message):
        files(lab, *arguments.split())


def test_values_match_as_tables_show_them_and_exact_ones_come_first(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    plugin = {"plugins": {"raar": "1"}}
    rows = [
        row({"lr": 0.1, "label": "007"}, [[0, 2]]),
        row({"lr": 0.10004, "label": "7"}, [[1, 3]]),
        row({"lr": 0.0031622777, "data": str(lab.folder / "scans" / "a.h5")}, [[2, 4]]),
        row({"method": "raar", "beta": 0.8}, [[3, 5]], **plugin),
    ]
    Shelf(lab).put("s", rows)
    for words, level in {
        "lr=0.1": 1,
        "lr=0.10004": 2,
        "label=007": 1,
        "label=7": 2,
        "lr=0.003162": 3,
        "lr=3.1623e-3": 3,
        "data=a.h5": 3,
        "data=scans/a.h5": 3,
        "method=./mine.py:raar raar.beta=0.8": 4,
    }.items():
        assert files(lab, "s", *words.split())[0] == [level], words
    with pytest.raises(harness.InputError, match=r"no configuration has all of lr=0\.1 label=7"):
        files(lab, "s", "lr=0.1", "label=7")


def test_the_winner_is_the_one_that_reports_and_a_pooled_one_has_a_folder_for_each_value(lab):
    def choosing(weight, sigma, level):
        return row({"weight": weight, "sigma": sigma}, [[level - 1, level + 1]], phase="chooses", pool_size=2)

    rows = [choosing(1, 1, 50), choosing(1, 2, 10), choosing(2, 1, 40), choosing(2, 2, 30)]
    rows.append(row({"weight": 2, "sigma": 3}, [[6, 8]], phase="reports"))
    Shelf(lab).put("s", rows, conditions=["sigma"], pool=["sigma"])
    assert files(lab, "s", "--best")[0] == [7]
    assert files(lab, "s", "--best", "sigma=1,2")[0] == [40, 30]
    assert files(lab, "s", "weight=1", "sigma=2")[0] == [10]
    assert harness.trials("s", out=lab.out)["phase"].tolist() == ["reports", *["chooses"] * 4]


def test_frames_have_a_row_for_each_trial_point_and_case(lab_of_each_store):
    lab = lab_of_each_store
    fill(lab, "frames")
    where = {"out": lab.out, "tracking_uri": lab.uri}
    trials = harness.trials("frames", download=True, **where)
    assert trials.columns[:6].tolist() == ["sigma", "weight", "seed", "status", "run_id", "psnr"]
    assert trials["psnr"].tolist() == [30, 31, 20, 21, 10, 11, 5, 6]
    runs = {run.info.run_id: run for run in lab.runs(name="frames")}
    for trial in trials.itertuples():
        assert runs[trial.run_id].data.metrics["psnr"] == trial.psnr
        assert (trial.files / "per_image.csv").read_bytes() == lab.files(runs[trial.run_id])["per_image.csv"]

    curves = harness.curves("frames", "psnr", **where)
    assert curves.columns[-3:].tolist() == ["metric", "step", "value"] and len(curves) == 8 * STEPS
    for run_id, curve in curves.groupby("run_id"):
        assert list(zip(curve["step"], curve["value"], strict=True)) == lab.curve(runs[run_id], "psnr")
    with pytest.raises(harness.InputError, match="unknown curve 'psrn'"):
        harness.curves("frames", "psrn", **where)

    cases = harness.cases("frames", **where)
    assert cases["case"].tolist() == ["0.png", "1.png"] * 8
    assert cases.groupby("run_id", sort=False)["psnr"].mean().tolist() == trials["psnr"].tolist()


def test_frames_keep_clashing_names_apart_and_say_what_is_missing(lab):
    Shelf(lab).put("s", [row({"step": 2, "status": "x", "psnr": 3}, [1.0])], deliver=False)
    [trial] = harness.trials("s", out=lab.out).to_dict("records")
    assert (trial["step"], trial["params.status"], trial["params.psnr"], trial["psnr"]) == (2, "x", 3, 1)
    assert trial["run_id"] and trial["files"] is None
    curves = harness.curves("s", out=lab.out)
    assert curves.empty and {"params.step", "step"} <= set(curves)
    with pytest.raises(harness.InputError, match="with a column named psnr"):
        harness.cases("s", out=lab.out)
    assert "the store has no files of" in files(lab, "s")[1]
