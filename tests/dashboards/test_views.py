"""What each view's own filter and order give, asked through MLflow's client."""

import json
import math
from statistics import fmean

import pytest

from dashboards.views.preparing import Preparer
from shelf import STEPS, Shelf, around, large_search, noise_levels, row


def views_of(shelf, *names, by=()):
    """By key: the view's name, its state and its runs."""
    prepared = Preparer(names, by, shelf.out, shelf.lab.uri).first()[0]
    client, found = shelf.lab.client, {}
    for tag, value in client.get_experiment(prepared.experiment).tags.items():
        if tag.startswith("mlflow.sharedViewState."):
            saved = json.loads(value)
            state = json.loads(saved["state"])
            order = f"{state['orderByKey']} {'ASC' if state['orderByAsc'] else 'DESC'}"
            runs = client.search_runs([prepared.experiment], state["searchFilter"], order_by=[order])
            found[tag.rpartition(".")[2]] = saved["name"], state, runs
    return found


def mean_curve(shelf, views, key="curves"):
    _, state, runs = views[key]
    return [value for _, value in shelf.lab.curve(runs[0], state["compareRunCharts"][0]["metricKey"])]


def test_no_view_of_a_large_sweep_depends_on_what_the_ui_loads(shelf):
    shelf.put("s", large_search(), conditions=["db"], pictures=True)
    before = shelf.rows("s")
    views, rows = views_of(shelf, "s"), before[110:]
    assert all(len(runs) <= 100 and "groupBy" not in state for _, state, runs in views.values())

    name, _, runs = views["overview-2"]
    assert name == "db=10: Which setting won (best 100 of 110)"
    assert [float(run.data.params["lr"]) for run in runs] == [r["params"]["lr"] for r in rows[:100]]
    assert [run.data.tags["harness.verdict"] for run in runs] == [r["verdict"] or "-" for r in rows[:100]]
    best, mean = runs[0].data, rows[0]["metrics"]["psnr"]["mean"]
    assert best.metrics["log10 lr"] == pytest.approx(math.log10(rows[0]["params"]["lr"]))
    assert best.metrics["tiny x1e6"] == pytest.approx(rows[0]["metrics"]["tiny"]["mean"] * 1e6)
    assert len({run.data.tags["mlflow.runColor"] for run in runs}) == 100
    assert len({run.info.run_name[:10] for run in runs}) == 100

    assert mean_curve(shelf, views, "curves-2") == pytest.approx([mean * n / STEPS for n in range(1, 5)])
    assert [run.info.run_id for run in views["pictures-2"][2]] == [run.info.run_id for run in runs[9::-1]]
    assert any(name.startswith("images/picture+") for name in shelf.lab.files(runs[9]))
    name, _, runs = views["seeds-2"]
    assert name.endswith("(best 25 of 110)")
    assert [run.data.tags.get("harness.seed") for run in runs] == [None, "0", "1", "2"] * 25
    assert "ValueError: no luck" in views["failures"][2][0].data.tags["harness.cause"]
    [node] = views["nodes"][2]
    times = [r["metrics"]["runtime_s"]["mean"] for r in before if r["rank"]]
    assert node.data.metrics["runtime_s"] == pytest.approx(fmean(times))
    assert shelf.rows("s") == before


def test_views_follow_more_seeds_and_other_conditions(lab_of_each_store):
    shelf = Shelf(lab_of_each_store)
    name = f"follows-{shelf.lab.folder.parent.name}"
    shelf.put(name, [row({"x": 1}, [10.0]), row({"x": 2}, [8.0])], pictures=True)
    assert mean_curve(shelf, views_of(shelf, name))[-1] == 10
    shelf.put(name, [row({"x": 1}, [10.0, 30]), row({"x": 3}, [1.0, 2])], pictures=True, plan="next")
    views = views_of(shelf, name)
    assert mean_curve(shelf, views) == [5, 10, 15, 20]
    assert [run.data.params["x"] for run in views["overview"][2]] == ["1", "3"]
    assert "overview-2" in views_of(shelf, name, by=["x"]) and "overview-2" not in views_of(shelf, name)


def test_a_pool_and_a_front_have_their_views(shelf):
    scores = {("even", 1): 20, ("even", 2): 18, ("sharp", 1): 25, ("sharp", 2): 5}
    rows = [row({"x": x, "alpha": alpha}, around(v), pool_size=2) for (x, alpha), v in scores.items()]
    shelf.put("pool", rows, conditions=["alpha"], pool=["alpha"])
    for _ in range(2):
        runs = views_of(shelf, "pool")["overview"][2]
        assert [(run.info.run_name[:4], round(run.data.metrics["psnr"])) for run in runs] == [
            ("even", 19),
            ("shar", 15),
        ]
    rows = [row({"x": x}, [psnr], loss=[loss]) for x, psnr, loss in [(1, 10, 1), (2, 12, 2), (3, 11, 3)]]
    shelf.put("front", rows, objectives=["psnr", "loss"])
    assert [run.data.params["x"] for run in views_of(shelf, "front")["front"][2]] == ["2", "1"]


def test_a_renamed_experiment_goes_by_its_new_name(shelf):
    for name in "ab":
        shelf.put(name, noise_levels())
    shelf.lab.client.rename_experiment(shelf.lab.client.get_experiment_by_name("a").experiment_id, "kept")
    assert [found.name for found in Preparer([], [], shelf.out, None).first()] == ["b", "kept"]
    assert [r["verdict"] for r in shelf.rows("kept")] == [r["verdict"] for r in shelf.rows("b")]
