import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import calibration
from harness import InputError
from harness.results.cases import read_cases
from harness.results.intervals import quantile_of_largest
from harness.results.pairs import versus
from harness.results.scores import Scores, difference
from shelf import around, row


def at_most(share, repeats):
    """What a true rate of `share` stays below, but for one time in a hundred."""
    return stats.binom.ppf(0.99, repeats, share) / repeats


@pytest.mark.parametrize(
    ("count", "seeds", "repeats"), [(2, 2, 1500), (5, 3, 800), (24, 12, 300), (100, 20, 60)]
)
def test_identical_configurations_are_seldom_called_worse_and_the_winners_interval_holds(
    count, seeds, repeats
):
    found = calibration.rates(calibration.normal(count, seeds), repeats)
    assert found.false_worse <= 0.05 and found.covered >= 0.93


@pytest.mark.parametrize(
    "situation",
    [
        "One is 100 times noisier",
        "Raced",
        "Counts out of 50",
        "No seed in common",
        "20 cases that a seed moves together",
    ],
)
def test_the_rates_hold_where_the_noise_is_less_tidy(situation):
    found = calibration.rates(calibration.situations(8, 3)[situation], 250)
    assert found.false_worse <= at_most(0.05, 250) and 1 - found.covered <= at_most(0.07, 250)


def test_a_winner_that_was_lucky_to_have_no_bad_seed_gets_a_wider_interval():
    assert calibration.rates(calibration.situations(24, 5)["Skewed noise (log-normal)"], 150).covered > 0.8


def test_real_leads_are_found_also_with_few_seeds_among_many_configurations():
    assert calibration.rates(calibration.normal(24, 12, lead=3), 20).found > 0.95
    assert calibration.rates(calibration.normal(24, 3, lead=15), 20).found > 0.9


def test_the_store_gives_the_rates_too(shelf):
    noise = np.random.default_rng(0).normal(30, 1, (60, 6, 4))
    rows = [row({"repeat": r, "x": x}, noise[r, x].tolist()) for r in range(60) for x in range(6)]
    shelf.put("s", rows, conditions=["repeat"])
    rows = shelf.rows("s")
    intervals = [r["interval"] for r in rows if r["rank"] == 1]
    assert len({r["condition"]["repeat"] for r in rows if r["verdict"] == "worse"}) <= 60 * at_most(0.05, 60)
    assert sum(interval["low"] <= 30 <= interval["high"] for interval in intervals) >= 56
    assert np.mean([r["metrics"]["psnr"]["mean"] for r in rows if r["rank"] == 1]) > 30.5, "winners are lucky"


def test_one_seed_on_many_images_gives_a_verdict(shelf):
    rng = np.random.default_rng(1)
    images = rng.normal(25, 4, 236)
    scores = {name: images + rng.normal(gain, 1, 236) for name, gain in [("a", 0.1), ("b", 0), ("c", -0.8)]}
    shelf.put(
        "s", [row({"x": x, "noise_seed": 0}, [cases.tolist()]) for x, cases in scores.items()], swept=["x"]
    )
    rows = shelf.rows("s")
    assert [r["verdict"] for r in rows] == ["best", "tied", "worse"]
    assert (rows[0]["interval"]["seeds"], rows[0]["interval"]["cases"]) == (1, 236)
    printed = shelf.printed("s")
    assert "over 236 cases at one seed" in printed and "All seeds share one noise_seed" in printed
    [cells] = versus(shelf.read("s"), "x=b", "x=c").rows
    assert float(cells[-2].text) == pytest.approx(stats.ttest_rel(scores["b"], scores["c"]).pvalue, rel=0.06)


def test_one_seed_without_cases_gives_none(shelf):
    shelf.put("s", [row({"x": x}, [10.0 * x]) for x in (1, 2)])
    assert [(r["verdict"], "interval" in r) for r in shelf.rows("s")] == [("best", False), (None, False)]
    assert "run the sweep again with seeds=5" in shelf.printed("s")


def test_a_raced_out_rival_is_tested_on_the_seeds_that_it_has(shelf):
    effects = np.array([0, 50, -30, 80, 10.0])
    rows = [
        row({"x": x}, (effects[:n] + around(mean, n)).tolist())
        for x, mean, n in [(1, 20, 5), (2, 10, 3), (3, 0, 1)]
    ]
    shelf.put("s", rows)
    assert [(r["rank"], r["verdict"]) for r in shelf.rows("s")] == [
        (1, "best"),
        (None, "worse"),
        (None, None),
    ]
    assert "raced out after 3 of 5 seeds" in shelf.printed("s")


def test_any_two_are_compared_from_the_command_line(shelf):
    means = {"hio": 18, "dnn": 20, "dir": 24}
    rows = [row({"db": db, "method": m}, around(v + db)) for db in (0, 5) for m, v in means.items()]
    shelf.put("s", rows, conditions=["db"])
    printed = shelf.lab.harness("results", "s", "--versus", "method=hio", "method=dnn", "--format", "json")
    found = [
        (r["db"], r["first minus second [95% interval]"][:5], r["the first is"])
        for r in json.loads(printed.stdout)
    ]
    assert found == [("0", "-2.00", "worse"), ("5", "-2.00", "worse")]
    by_rank = versus(shelf.read("s"), "2", "3").as_text()
    assert re.search(r"method=dnn +method=hio .* better", by_rank)
    for one, said in [
        ("db=0", "fits 3 configurations"),
        ("methd=a", "Did you mean"),
        ("hio", "takes a rank"),
        ("9", "no ranking has"),
    ]:
        with pytest.raises(InputError, match=said):
            versus(shelf.read("s"), one, "1")


@given(st.integers(0, 1000), st.integers(2, 8))
def test_differences_agree_with_scipy(seed, count):
    one, other = np.random.default_rng(seed).normal(size=(2, count))
    for first_seed, expected in [
        (0, stats.ttest_rel(one, other)),
        (50, stats.ttest_ind(one, other, equal_var=False)),
    ]:
        estimate = difference(
            Scores(dict(enumerate(one))), Scores(dict(enumerate(other, first_seed)))
        ).estimate
        assert (estimate.p, *estimate.interval()) == pytest.approx(
            (expected.pvalue, *expected.confidence_interval())
        )


@pytest.mark.parametrize(("count", "freedom"), [(2, 1), (30, 4), (100, 19)])
def test_the_quantile_of_the_largest_agrees_with_a_simulation(count, freedom):
    rng = np.random.default_rng(0)
    largest = stats.norm.ppf(rng.random(200_000) ** (1 / count))
    ratios = largest / np.sqrt(rng.chisquare(freedom, 200_000) / freedom)
    assert np.mean(ratios > quantile_of_largest(count, freedom, 0.975)) == pytest.approx(0.025, abs=0.0015)


@pytest.mark.parametrize(
    ("content", "cases"),
    [
        ("image,psnr\na,10\nb,30\n", 2),
        ("\ufeffimage, group, psnr\r\na,x,10.001\r\na,y,30\r\n\r\n", 2),
        ("epoch,psnr\n0,19.99\n1,20.01\n", 0),  # a curve
        ("round,psnr\n0,5\n1,20\n", 0),  # not what the trial's value is the mean of
        ("image,psnr\na,20\nb,nan\nc,20\n", 0),
        ("image,psnr\na,20\nb\n", 0),
        ("psnr\n10\n30\n", 0),
        ("", 0),
    ],
)
def test_which_tables_hold_cases(tmp_path, content, cases):
    (tmp_path / "table.csv").write_text(content, encoding="utf-8")
    assert len(read_cases(tmp_path, {"psnr": 20}).get("psnr", {})) == cases
