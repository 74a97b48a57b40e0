import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.results.terminal import terminal_text
from harness.results.values import levels_of, telling_apart
from shelf import around, noise_levels, row


def winners(rows, *names):
    return [(r["condition"], *(r["params"][name] for name in names)) for r in rows if r["rank"] == 1]


def test_each_noise_level_has_its_own_winner(shelf):
    shelf.put("s", noise_levels(), conditions=["db", "scene"])
    rows = shelf.rows("s")
    assert winners(rows, "network", "lr") == [({"db": 0}, "unet", 1), ({"db": 10}, "wide", 1)]
    assert [r["rank"] for r in rows] == [1, 2, 3, 4] * 2
    assert [r["verdict"] for r in rows] == ["best", "worse", "worse", "worse"] * 2
    flat = list(csv.DictReader(io.StringIO(shelf.printed("s", form="csv"))))
    assert [(r["db"], r["rank"]) for r in flat[::4]] == [("0", "1"), ("10", "1")]
    summary = shelf.printed("s")
    assert re.search(r"^0 +network=unet lr=1 +21\b", summary, re.M)
    assert re.search(r"^network=wide lr=0.1 +3.00 +0 +0 +2$", summary, re.M)


def test_by_names_the_conditions_of_a_sweep_stored_without(shelf):
    shelf.put("s", noise_levels())
    assert winners(shelf.rows("s"), "network") == [({}, "wide")]
    assert winners(shelf.lab.results("--by", "db"), "network") == [({"db": 0}, "unet"), ({"db": 10}, "wide")]
    frame = harness.results("s", by="db,lr", out=shelf.out)
    assert frame["rank"].tolist() == [1, 2] * 4
    with pytest.raises(harness.InputError, match="Did you mean 'network'"):
        harness.results("s", by=["netwrok"], out=shelf.out)


def test_a_field_of_a_nested_parameter_can_be_a_condition(shelf):
    whole = [row({"x": x, "noise": {"db": db, "kind": "shot"}}, [db + x]) for db in (0, 9) for x in (1, 2)]
    shelf.put("whole", whole)
    assert winners(shelf.rows("whole", by=["noise.db"]), "x") == [({"noise.db": 0}, 2), ({"noise.db": 9}, 2)]
    shelf.put(
        "fields", [row({"x": 3, "noise.db": 0, "noise.kind": "shot"}, [3])], conditions=["noise"], swept=["x"]
    )
    assert winners(shelf.rows("whole", "fields"), "x") == [({"noise.db": 0}, 3), ({"noise.db": 9}, 2)]


def test_a_cut_table_shows_the_winner_of_every_condition(shelf):
    grid = [row({"db": db, "x": x}, [100 * db + x]) for db in range(5) for x in range(20)]
    shelf.put("s", grid, conditions=["db"])
    ranking = terminal_text(shelf.read("s"), limit=10).partition("... and 90 more")[0]
    assert re.findall(r"^1 +(\d) +19 ", ranking, re.M) == list("01234")


def test_a_front_is_within_a_condition_and_none_of_it_is_worse(shelf):
    points = [(0, "a", 10, 1), (0, "b", 12, 2), (0, "c", 9, 3), (9, "a", 30, 0.5), (9, "b", 29, 0.7)]
    rows = [row({"db": db, "x": x}, around(psnr), loss=around(loss)) for db, x, psnr, loss in points]
    shelf.put("s", rows, objectives=["psnr", "loss"], conditions=["db"])
    assert [(r["params"]["x"], r["pareto"], r["verdict"]) for r in shelf.rows("s")] == [
        ("b", True, "best"),
        ("a", True, "best"),
        ("c", False, "worse"),
        ("a", True, "best"),
        ("b", False, "worse"),
    ]


def test_a_pooled_setting_is_one_row_and_one_that_lacks_a_value_is_not_ranked(shelf):
    scores = {("even", 1): 20, ("even", 2): 18, ("sharp", 1): 25, ("sharp", 2): 5, ("new", 1): 30}
    rows = [row({"x": x, "alpha": alpha}, around(v), pool_size=2) for (x, alpha), v in scores.items()]
    shelf.put("s", rows, conditions=["alpha"], pool=["alpha"], complete=False)
    even, sharp, new = shelf.rows("s")
    assert (even["params"], even["condition"], even["rank"]) == ({"x": "even", "alpha": [1, 2]}, {}, 1)
    assert [r["metrics"]["psnr"]["mean"] for r in (even, sharp)] == pytest.approx([19, 15])
    assert (sharp["verdict"], new["rank"], new["status"]) == ("worse", None, "interrupted")
    assert winners(shelf.rows("s", by=["alpha"]), "x") == [({"alpha": 1}, "new"), ({"alpha": 2}, "even")]


def test_phases_stay_apart_unless_the_same_trials_serve_both(shelf):
    runs = [(0, 1, 20, "chooses"), (0, 2, 21, "both"), (5, 1, 40, "chooses"), (5, 2, 30, "reports")]
    rows = [row({"db": db, "lr": lr}, around(value), phase=phase) for db, lr, value, phase in runs]
    shelf.put("s", rows, conditions=["db"])
    assert [(r["params"]["db"], r["phase"], r["rank"]) for r in shelf.rows("s")] == [
        (0, "both", 1),
        (0, "chooses", 2),
        (5, "reports", 1),
        (5, "chooses", 1),
    ]
    assert re.search(r"^1 +reports +5 +2 ", shelf.printed("s"), re.M)


def test_a_real_sweep_with_a_pool_and_two_phases(lab):
    then = {"keep_best": ["x"], "params": {"k": 1}, "seeds": [5, 6]}
    lab.sweep(params={"steps": 1}, grid={"y": [0, 4], "x": [0, 2]}, pool=["y"], seeds=2, then=then)
    assert lab.run().stdout == lab.harness("results", "s").stdout
    rows = lab.results()
    assert [(r["phase"], r["params"]["y"], r["params"]["x"], r["verdict"]) for r in rows] == [
        ("reports", 0, 2, "best"),
        ("reports", 4, 2, "best"),
        ("chooses", [0, 4], 2, "best"),
        ("chooses", [0, 4], 0, "worse"),
    ]
    assert [r["metrics"]["loss"]["mean"] for r in rows] == pytest.approx([4.055, 4.055, 4.005, 8.005])


def test_a_configuration_that_two_sweeps_hold_appears_once(shelf):
    shelf.put("a", [row({"x": 1}, around(20, 2)), row({"x": 2}, around(21, 2))])
    shelf.put("b", [row({"x": 2}, around(21, 4)), row({"x": 3, "extra": 1}, around(19, 4))])
    rows = json.loads(shelf.lab.harness("results", "a", "b", "--format", "json").stdout)
    assert [(r["params"]["x"], r["rank"], r["sweep"]) for r in rows] == [
        (2, 1, "b"),
        (1, 2, "a"),
        (3, 3, "b"),
    ]
    assert list(harness.results("a", "b", out=shelf.out).columns[:3]) == ["x", "extra", "status"]


@pytest.mark.parametrize(
    ("sweep", "record", "said"),
    [
        ({"source": "b" * 16}, {}, "differ in the code of their problem"),
        ({"task": "./t.py:other"}, {}, "differ in their task (t against other)"),
        ({}, {"size": 64}, "differ in the condition size (32 against 64)"),
        ({}, {"inputs": {"/data": "new"}}, "differ in the condition data (the content of its files)"),
    ],
)
def test_sweeps_that_pose_other_problems_say_so_and_never_compete(shelf, sweep, record, said):
    def one(x, size=32, inputs=None):
        return [row({"x": x, "size": size, "data": "/data"}, around(x), inputs=inputs or {"/data": "old"})]

    shelf.put("a", one(1), conditions=["size", "data"], swept=["x"])
    shelf.put("b", one(2, **record), conditions=["size", "data"], swept=["x"], **sweep)
    results = shelf.read("a", "b")
    assert [r["rank"] for r in shelf.rows("a", "b")] == [1, 1]
    assert said in " ".join(results.notes) and len({contest.title for contest in results.contests}) == 2
    table = shelf.printed("a", "b", form="markdown", columns="x")
    assert said in table and "**" not in table and table.count("\n|") == 3


def test_times_from_other_hardware_are_not_ranked_together(shelf):
    for name, seconds, setup in [("a", 5, "cpu=1 gpu=0 on Abacus"), ("b", 1, "cpu=8 gpu=0 on Abacus")]:
        rows = [row({"x": seconds + more}, runtime_s=around(seconds + more)) for more in (0, 1)]
        shelf.put(name, rows, objectives=["runtime_s"], setup=setup)
    assert [(r["rank"], r["measured_with"][:5]) for r in shelf.rows("a", "b")] == [
        (1, "cpu=1"),
        (2, "cpu=1"),
        (1, "cpu=8"),
        (2, "cpu=8"),
    ]


def test_earlier_versions_of_a_method_are_named(shelf):
    sources = {"old": {"mine.py": "1"}, "new": {"mine.py": "2"}, "a" * 16: {"t.py": "1"}}
    for plan, value in [("old", 25), ("new", 20)]:
        rows = [row({"method": "raar"}, around(value), plugins={"raar": plan})]
        shelf.put("s", rows, plan=plan, versions=[(plan, "", ["a" * 16, plan], True)], sources=sources)
    assert "code" not in shelf.rows("s")[0]
    old, new = shelf.rows("s", every=True)
    assert new["code"] == "current" and f"{old['code']}  " in shelf.printed("s", every=True)
    assert re.fullmatch(rf"Code {old['code']} .* in mine.py.", shelf.read("s", every=True).notes[0])
    assert shelf.printed("s", form="markdown", every=True, rows="method").count("| raar |") == 2


def test_a_parameter_named_rank_keeps_its_column(shelf):
    shelf.put("s", [row({"rank": rank}, [rank]) for rank in (4, 8)])
    frame = harness.results("s", out=shelf.out)
    assert (frame["rank"].tolist(), frame["harness.rank"].tolist()) == ([8, 4], [1, 2])


def test_a_setting_that_diverges_comes_last_in_the_mean_rank(shelf):
    values = {(0, "a"): 9, (0, "b"): 5, (0, "c"): 5, (1, "a"): float("nan"), (1, "b"): 2, (1, "c"): 1}
    shelf.put("s", [row({"db": db, "x": x}, [v]) for (db, x), v in values.items()], conditions=["db"])
    ranks = re.findall(r"^x=(\w) +([\d.]+)", shelf.printed("s"), re.M)
    assert ranks == [("b", "1.75"), ("a", "2.00"), ("c", "2.25")]


@given(
    st.lists(st.lists(st.dictionaries(st.sampled_from("abcd"), st.integers(0, 2)), max_size=6), max_size=3)
)
def test_the_naming_parameters_tell_apart_all_that_any_would(groups):
    needed = telling_apart(groups, "abcd")
    for rows in groups:
        assert len({levels_of(r, needed) for r in rows}) == len({levels_of(r, "abcd") for r in rows})
