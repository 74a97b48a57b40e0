"""Which plug-in a value names, which parameters reach it, and what its identity covers."""

import json
import shutil
from pathlib import Path

import pytest

import lab as support
from harness import InputError
from harness.sweep.plan import Plan

MINE = """
from __future__ import annotations
from pathlib import Path
from typing import Annotated
from harness import Condition, Context, Params, Plugin, Slot, plugin

def damping():
    return 1

class RAAR(Params):
    beta: float = 0.9
    steps: int = 500
    label: str = ""

def raar(x: NotImported, params: RAAR, ctx: Context):
    ctx.report(0, beta=params.beta)
    return x * params.beta * damping()

class Wide(Params):
    depth: int = 3

def net(channels, params: Wide):
    return channels * params.depth

NETWORKS = Slot(arguments=["channels"], default="one", choices={"one": lambda channels: 1})

class Deep(Params):
    network: Annotated[Plugin, NETWORKS]
    sigma: float = 7
    pool: Path | None = None

def shallow_enough(network, split):
    if getattr(network.params, "depth", 0) > 9:
        raise ValueError(f"too deep for {split}")

@plugin(checks=[shallow_enough])
def deep(x, params: Deep):
    return params.network(2) + params.sigma

def no_problem(): ...
def untyped(x, params, ctx): ...
def shift(x): ...
class Posing(Params):
    level: Annotated[int, Condition] = 1
def posing(x, params: Posing): ...
"""


@pytest.fixture
def load(lab, monkeypatch):
    shutil.copy(Path(support.__file__).with_name("bench.py"), lab.folder)
    (lab.folder / "mine.py").write_text(MINE)
    monkeypatch.chdir(lab.folder)
    monkeypatch.syspath_prepend(lab.folder)
    return lambda *arguments: Plan.load("bench.py", arguments, lab.out)


def records(plan):
    return [plan.configuration(point.given) for point in plan.cells]


def test_a_name_reaches_the_plugins_that_declare_it_and_multiplies_no_other(load):
    plan = load("method=identity,shift,./mine.py:raar", "steps=1,5", "raar.beta=0.8", "label=007")
    assert [record.label for record in records(plan)] == [
        "method=identity",
        "method=shift steps=1",
        "method=shift steps=5",
        "method=raar steps=1",
        "method=raar steps=5",
    ]
    first, *_, last = records(plan)
    problem = {"sigma": 0, "split": "validation"}
    assert first.params == problem | {"method": "identity"}
    assert last.params == problem | {"method": "raar", "steps": 5, "raar.beta": 0.8, "label": "007"}
    assert plan.record({}).levels["method"] == ["identity", "shift", "raar"] and not plan.notes()


def test_a_plugins_own_name_wins_and_the_spelling_is_no_part_of_the_identity(load):
    plan = load("method=shift,mine.py:raar", "steps=2", "raar.steps=3")
    assert [r.params.get("raar.steps") or r.params["steps"] for r in records(plan)] == [2, 3]
    assert records(plan)[1].key == records(load("method=mine.py:raar", "steps=3.0"))[0].key


def test_plugins_nest_and_never_get_the_tasks_own_parameters(load, lab):
    arguments = ["method=mine.py:deep", "network=one,mine.py:net", "depth=2,4", "sigma=1"]
    plan = load(*arguments)
    assert [(r.params["network"], r.params.get("depth"), r.params["deep.sigma"]) for r in records(plan)] == [
        ("one", None, 7),
        ("net", 2, 7),
        ("net", 4, 7),
    ]
    assert plan.notes() == ["sigma sets the task's parameter; the plug-in's own is set as deep.sigma"]
    single = ["method=mine.py:deep", "network=mine.py:net", "depth=4", "deep.sigma=1", "--json"]
    assert json.loads(lab.harness("once", "bench.py", *single).stdout)["metrics"]["loss"] == 81


def test_a_name_that_only_unchosen_plugins_declare_gets_a_note(load):
    plan = load("method=identity", "by=1,2")
    assert len(plan.cells) == 1 and plan.notes() == [
        "by has no effect here, as no chosen plug-in takes it. These do: shift"
    ]


def test_a_search_covers_only_the_plugins_that_it_reaches(load):
    plan = load("method=identity,mine.py:raar", "search.raar.beta={low: 0, high: 1}", "budget=7")
    assert [point.searched for point in plan.cells] == [(), ("raar.beta",)] and plan.size == 8


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["method=shfit"], "Did you mean 'shift'.*or your own"),
        (["method=3"], "method: must be a plug-in's name"),
        (["method=gone.py:raar"], "no such Python file"),
        (["method=mine.py:rar"], "Did you mean 'raar'"),
        (["method=mine.py"], "Valid: damping, raar, net"),
        (["method=mine.py:no_problem"], r"takes \(x, params, ctx\).*Got no_problem\(\)"),
        (["method=mine.py:untyped"], "annotated as a subclass of harness.Params"),
        (["method=mine.py:deep", "network=mine.py:raar"], r"takes \(channels, params\)"),
        (["method=mine.py:posing"], "only a task's own parameters can be conditions"),
        (["method=shift,mine.py:shift"], "two different ones are called shift"),
        (["method=mine.py:raar", "betta=1"], "Did you mean 'beta'"),
        (["method=mine.py:raar", "raar.by=1"], "unknown parameter 'raar.by'"),
        (["method=mine.py:raar", "beta=high"], "raar: beta: must be a valid number"),
        (["method=mine.py:deep", "pool=gone.csv"], "deep.pool: no such file"),
        (["method=mine.py:deep", "network=mine.py:net", "depth=3,10"], "deep: too deep for validation"),
    ],
)
def test_a_wrong_plugin_or_value_is_refused_before_any_trial(load, arguments, said):
    with pytest.raises(InputError, match=said):
        load(*arguments)


def test_an_edit_changes_the_identity_of_the_plugins_that_use_it_alone(load, lab):
    def keys(old="", new=""):
        (lab.folder / "mine.py").write_text(MINE.replace(old, new))
        plan = load("method=shift,mine.py:raar,mine.py:deep", "network=mine.py:net")
        return {record.params["method"]: record.key for record in records(plan)}

    before = keys()

    def changed(old, new):
        return [name for name, key in keys(old, new).items() if key != before[name]]

    assert changed("    return 1\n", "    return 2\n") == ["raar"]
    assert changed("channels * params.depth", "params.depth") == ["deep"]
    assert changed("def no_problem(): ...", "# gone") == []
    assert changed("def no_problem(): ...", "RAAR.extra = net") == ["raar", "deep"]


def test_the_manuals_slot_takes_a_method_from_a_file(lab):
    page = (Path(__file__).parents[3] / "docs" / "plugins.md").read_text()
    (lab.folder / "denoising.py").write_text(page.split("```python")[1].split("```")[0])
    (lab.folder / "mine.py").write_text("def wiener(noisy): return noisy / (1 + 0.5**2)")
    ours, mine = (
        json.loads(lab.harness("once", "denoising.py", setting, "--json").stdout)["metrics"]["mse"]
        for setting in ("factor=0.8", "method=mine.py:wiener")
    )
    assert ours == pytest.approx(mine) == pytest.approx(0.2, rel=0.15)


def test_two_plugins_never_share_a_helper_by_accident(lab):
    for name in ("a", "b"):
        (lab.folder / name).mkdir()
        (lab.folder / name / "helpers.py").write_text(f"NAME = {name!r}")
        (lab.folder / name / "mine.py").write_text(f"import helpers\ndef {name}(x): return x")
    shutil.copy(Path(support.__file__).with_name("bench.py"), lab.folder)
    refusal = lab.harness("run", "bench.py", "method=a/mine.py:a,b/mine.py:b", code=2)
    assert "imports helpers, but that name is taken" in refusal.stderr


def test_an_installed_plugins_own_data_counts_as_read(load, lab):
    site = lab.folder / "site-packages"
    (metadata := site / "lab_methods-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: lab-methods\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[bench.methods]\nlearned = lab_methods:learned\n")
    (site / "lab_methods").mkdir()
    (site / "lab_methods" / "__init__.py").write_text(
        "def weight(): return float(open(__path__[0] + '/weights').read())\n"
        "def learned(x, ctx): return ctx.stage(weight)\n"
    )
    lab.env = {"PYTHONPATH": str(site)}
    for weight in (2, 3):
        (site / "lab_methods" / "weights").write_text(str(weight))
        done = lab.harness("once", "bench.py", "method=learned", "--json")
        assert json.loads(done.stdout)["metrics"]["loss"] == weight**2


def test_an_installed_plugin_is_listed_and_run_by_its_name(load, lab):
    site = lab.folder / "site-packages"
    (metadata := site / "lab_methods-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: lab-methods\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[bench.methods]\nraar = lab_methods:raar\nbroken = gone:gone\n"
    )
    (site / "lab_methods.py").write_text(MINE)
    lab.env = {"PYTHONPATH": str(site)}
    listed = lab.harness("list", "bench.py").stdout
    assert (
        listed.index("Conditions")
        < listed.index("sigma")
        < listed.index("For method=raar:")
        < listed.index("beta")
    )
    done = lab.harness("once", "bench.py", "method=raar", "beta=3", "sigma=1", "--json")
    assert json.loads(done.stdout)["metrics"]["loss"] == 101
    assert "method/beta,0,3.0" in (lab.out / "trial-curves.csv").read_text()
    assert "no effect" in lab.harness("run", "bench.py", "beta=3", "--dry-run").stdout
