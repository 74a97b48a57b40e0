"""Pruning, searching and `keep_best` within conditions, on real Ray."""

import pytest

from harness.tracking.reading import read_known


def stored(lab):
    known = read_known(lab.out, None, "s")
    return [record for record in known.configurations.values() if record.plan == known.sweep.plan]


def test_each_condition_is_pruned_and_carried_on_by_itself(lab, bench):
    then = {"keep_best": ["by"], "params": {"split": "test"}, "seeds": [10, 11]}
    bench(grid={"sigma": [0, 2], "by": [0, 2, 1, 9, 10]}, prune="asha", then=then, resources={"cpu": 1})
    lab.run()
    choosing = {(r.params["sigma"], r.params["by"]): r.outcome for r in stored(lab) if r.phase == "chooses"}
    assert (choosing[0, 0], choosing[2, 2]) == ("finished", "finished")
    assert (choosing[0, 10], choosing[2, 10]) == ("pruned", "pruned")
    reported = {(r.params["sigma"], r.params["by"]): r for r in stored(lab) if r.phase == "reports"}
    assert {key: (r.seeds, r.metrics["loss"]["mean"]) for key, r in reported.items()} == {
        (0, 0): (2, pytest.approx(1000.105)),
        (2, 2): (2, pytest.approx(1200.105)),
    }
    assert "14 done already, up to 0 to run" in lab.run("--dry-run").stdout


def test_a_pool_chooses_one_setting_by_its_mean_and_reports_each_condition(lab, bench):
    then = {"keep_best": ["by"], "seeds": [10]}
    bench(grid={"sigma": [0, 4], "by": [0, 2, 4, 9, 10]}, pool=["sigma"], prune="asha", then=then)
    lab.run()
    outcomes = {(r.params["sigma"], r.params["by"]): r.outcome for r in stored(lab) if r.phase == "chooses"}
    assert all(outcomes[0, by] == outcomes[4, by] for by in (0, 2, 4, 9, 10)) and outcomes[0, 10] == "pruned"
    reported = [r for r in stored(lab) if r.phase == "reports"]
    assert sorted((r.params["sigma"], r.params["by"], r.seeds) for r in reported) == [(0, 2, 1), (4, 2, 1)]
    assert "12 done already, up to 0 to run" in lab.run("--dry-run").stdout


def test_a_pooled_search_tries_each_proposal_under_every_condition(lab, bench):
    grid = {"method": ["identity", "shift"], "sigma": [0, 4]}
    bench(grid=grid, search={"by": {"low": -8, "high": 8}}, budget=10, pool=["sigma"], then={})
    lab.run()
    shifts = [r for r in stored(lab) if r.params["method"] == "shift"]
    tried = [{r.params["by"] for r in shifts if r.params["sigma"] == sigma} for sigma in (0, 4)]
    assert tried[0] == tried[1] and len(tried[0]) == 10 and lab.calls().total() == 22
    [chosen] = {r.params["by"] for r in shifts if r.phase == "both"}
    assert chosen == min(tried[0], key=lambda by: abs(by - 2))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"search": {"sigma": {"low": 0, "high": 1}}}, "search: sigma is a condition"),
        ({"grid": {"sigma": [0, 1]}, "then": {"keep_best": ["sigma"]}}, "keep_best: sigma is a condition"),
        ({"grid": {"by": [0, 1]}, "conditions": "by", "then": {"keep_best": "by"}}, "by is a condition"),
        ({"pool": ["sigm"]}, "Did you mean 'sigma'"),
        ({"pool": "sigma", "grid": [{"by": [0], "sigma": [0, 1]}, {"by": [1], "sigma": [0]}]}, "same values"),
    ],
)
def test_nothing_may_take_the_best_over_a_condition(lab, bench, keys, said):
    bench(**keys)
    assert said in lab.run("--dry-run", code=2).stderr
