import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.sweep import overrides
from harness.sweep.plan import Plan

CLEAN = """\
task: ./toys.py:bowl
params:
  label: "007"
  data: in/a.txt
grid:
  x: [0.001, -20]
  shape: [round, flat]
seeds: 2
"""


@pytest.fixture
def load(lab, monkeypatch, tmp_path):
    (lab.folder / "in").mkdir()
    (lab.folder / "in" / "a.txt").write_text("a")
    (lab.folder / "empty.txt").touch()
    monkeypatch.chdir(tmp_path)

    def load(text, *arguments):
        (lab.folder / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Plan.load("lab/s.yaml", arguments, lab.out)

    return load


def values(plan, *names):
    return [tuple(plan.configuration(cell.given).params[name] for name in names) for cell in plan.cells]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("  ", "\t").replace(": ", ":\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("  data", "\tdata"),
        f"```yaml\n{CLEAN}```",
        CLEAN.replace("/", "\\"),
        CLEAN.replace('"007"', "007"),
        CLEAN.replace('"007"', "“007”"),
        CLEAN.replace("0.001", "1e-3").replace("-20", "−20.0"),
        CLEAN.replace("0.001", '"1E-3"').replace("seeds: 2", "seeds: [0, 1,]"),
        CLEAN.replace("[0.001, -20]", "0.001, -20"),
        CLEAN.replace("[0.001, -20]", "[0.001, -20, 1e-3]"),
        "---\n# a comment\n" + CLEAN + "search:\nprune: none\nobjective: loss   \n\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, text):
    plan = load(text)
    assert values(plan, "x", "shape", "label")[::3] == [(0.001, "round", "007"), (-20, "flat", "007")]
    assert plan.key == load(CLEAN).key


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("seed: 3", ["'seed'", "Did you mean 'seeds'", "3"]),
        ("params: {stepz: 7}", ["'stepz'", "Did you mean 'steps'", "7"]),
        ("grid: {shape: [rund]}", ["shape", "'rund'", "Did you mean 'round'"]),
        ("grid: {x: [1]}\ngrid: {y: [1]}", ["line 3", "duplicate key", "grid"]),
        ("params: {x: 1}\ngrid: {x: [2]}", ["'x' in both params and grid"]),
        ("grid: {x: []}", ["grid.x", "at least one value"]),
        ("grid:\n  x: 0,5", ["x", "'0,5'"]),
        ("params: {x: true}", ["x", "true"]),
        ("params: {x: .nan}", ["x", "nan"]),
        ("params: {steps: 1.5}", ["steps", "1.5"]),
        ("search: {x: {low: 0, high: 1, log: true}}", ["search.x", "above 0", "low=0"]),
        ("search: {x: {low: 2, high: 1}}", ["search.x", "low=2"]),
        ("search: {x: {lo: 1, high: 2}}", ["search.x", "Did you mean 'low'"]),
        ("search: {k: {low: 0.5, high: 2}}", ["k", "0.5"]),
        ("search: {shape: {choices: [round, flot]}}", ["'flot'", "Did you mean 'flat'"]),
        ("budget: 5", ["budget", "no `search:`"]),
        ("objective: los", ["'los'", "Did you mean 'loss'"]),
        ("objective: [loss, gain]\nprune: asha", ["single objective"]),
        ("prune: ahsa", ["'ahsa'", "Did you mean 'asha'"]),
        ("seeds: 0", ["seeds", "got 0"]),
        ("seeds: [1, 1]", ["seeds", "once"]),
        ("seeds: 1e12", ["seeds", "200,000"]),
        ("resources: {gpus: 1}", ["resources", "Did you mean 'gpu'"]),
        ("resources: {gpu: 1.5}", ["resources.gpu", "1.5"]),
        ("grid: {x: [1]}\nthen: {keep_best: [y]}", ["keep_best", "'y'"]),
        ("grid: {x: [1]}\nthen: {keep_best: x, grid: {k: [a]}}", ["k", "'a'"]),
        ("params: {data: nowhere.txt}", ["data", "nowhere.txt"]),
        ("params: {data: empty.txt}", ["empty.txt is empty"]),
        ("params: {data: .}", ["output folder", "inside the input"]),
        ("grid: {x: [1, 2}", ["line 2"]),
        ("params: !!python/object/apply:os.getcwd []", ["line 2"]),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_value(load, lines, said):
    with pytest.raises(InputError) as refusal:
        load(f"task: toys.py:bowl\n{lines}\n")
    assert all(part in str(refusal.value) for part in ["lab/s.yaml", *said]), refusal.value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is a mapping"),
        ("seeds: 2", "task: a value is required"),
        ("task: phase_retreival", "Did you mean 'phase_retrieval'"),
        ("task: toys.py:bowll", "Did you mean 'bowl'"),
        ("task: gone.py:bowl", "no such Python file"),
        (CLEAN.encode() + b"# 5 \xb5m\n", "line 9 is not UTF-8"),
        ("#" * 2_000_000, "1,000,000 bytes"),
        ("a: &a [*a]", "1,000,000 values"),
        ("task: toys.py:bowl\ngrid: {x: &v [" + "1," * 2000 + "], y: *v, k: *v}", "200,000 trials"),
    ],
    ids=range(9),
)
def test_files_that_are_no_sweep_or_past_a_limit(load, text, said):
    with pytest.raises(InputError, match=said):
        load(text)


def test_overrides_fix_a_value_make_an_axis_or_set_a_key(load, tmp_path):
    (tmp_path / "b, c.txt").write_text("b")
    plan = load(
        CLEAN, "x=5", "k=1,2", "shape=flat", "seeds=3,4", "resources.cpu=2", "data=b, c.txt", "label=a#: b"
    )
    assert values(plan, "x", "k", "label") == [(5, 1, "a#: b"), (5, 2, "a#: b")]
    assert (plan.sweep.seeds, plan.sweep.resources.cpu, plan.inputs) == ([3, 4], 2, [tmp_path / "b, c.txt"])
    for argument, said in [("stepps=1", "Did you mean 'steps'"), ("x", "KEY=VALUE"), ("x=[1", "x=")]:
        with pytest.raises(InputError, match=said):
            load(CLEAN, argument)


def test_an_override_replaces_a_search_range_or_an_axis_of_then(load):
    text = "task: toys.py:bowl\nsearch: {x: {low: 0, high: 1}}\nbudget: 3\nthen: {grid: {k: [1, 2]}}"
    plan = load(text, "x=1,2", "k=7,8")
    assert not plan.sweep.search and values(plan, "x", "k") == [(1, 0), (2, 0)]
    assert [given["k"] for given in plan.followers({})] == [7, 8]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers(), min_size=1))
def test_numbers_on_the_command_line_arrive_exactly(numbers):
    assert overrides.values("x", ",".join(map(repr, numbers))) == numbers
