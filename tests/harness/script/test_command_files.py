"""From a sweep file's `command` to each trial's arguments."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Metric
from harness.sweep.one_trial import trial_of
from harness.sweep.plan import Plan
from harness.task import command_line
from harness.task.command import Command

CLEAN = """\
command: python train.py --lr {lr} --name "a b"
metrics: {loss: min}
grid: {lr: [1e-3]}
"""


@pytest.fixture
def load(lab, monkeypatch):
    lab.write({"train.py": "import model\nprint(1)", "model.py": "N = 1", "tool": "", "run.sh": "echo"})
    monkeypatch.chdir(lab.folder)

    def load(text, *arguments, file="s.yaml"):
        lab.write({file: text})
        return Plan.load(file, arguments, lab.out)

    return load


def arguments(plan):
    return [plan.loaded.program.command.arguments(cell.given, 7) for cell in plan.cells]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("command: ", "command: >\n  ").replace(" --", " \\\n  --"),
        CLEAN.replace("command: ", "command: |\n  ").replace(" --", " \\\n    --"),
        CLEAN.replace('"a b"', "“a b”").replace("--name", "—name").replace("{lr} ", "{ lr } "),
        CLEAN.replace(
            'python train.py --lr {lr} --name "a b"', "[python, train.py, --lr, {lr}, --name, a b]"
        ),
        CLEAN.replace("python ", "").replace("min", "Minimize"),
        CLEAN.replace("{loss: min}", "\n  - loss: {best: min, unit: dB}"),
    ],
)
def test_a_command_as_people_type_it(load, text):
    plan = load(text)
    assert arguments(plan) == [["python", "train.py", "--lr", "0.001", "--name", "a b"]]
    assert plan.record({}).objectives == {"loss": "min"}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("{lr}", "{rl}", "unknown placeholder 'rl'. Did you mean 'lr'?"),
        ("{lr}", "$lr", "no placeholder {lr}"),
        ("python", "pyhton", "no program named 'pyhton'"),
        ("python train.py", "tool", "Did you mean ./tool?"),
        ("python train.py", "./tool", "isn't executable"),
        ("python train.py", "./absent", "no such program"),
        ("train.py", "trian.py", "no such file: .*trian.py"),
        ('"a b"', '"a b', "no closing quotation"),
        ('"a b"', "a > log", "no shell runs it, so >"),
        ("metrics: {loss: min}", "", "a command needs its metrics"),
        ("min", "low", "loss: best: must be min or max"),
        ("loss", "PSNR (dB)", "a metric's name"),
        ("grid: {", "grid: {seed: [1, 2], ", "`seeds: \\[1, 2\\]`"),
        ("grid", "task: toys.py:bowl\ngrid", "got both"),
        ("command", "comand", "Did you mean 'command'?"),
        ("grid", "objective: los\ngrid", "unknown metric 'los'"),
        ("{lr}", "{--lr}", "lr: must be a valid boolean"),
    ],
)
def test_bad_input_names_its_cause(load, old, new, said):
    with pytest.raises(InputError, match=f"s.yaml: .*{said}"):
        load(CLEAN.replace(old, new, 1))


def test_a_script_is_not_run_to_find_that_it_has_no_task(load, lab):
    lab.write({"train.py": "open('ran', 'w').close()", "lib.py": "def f(): pass"})
    for name, line in [
        ("train.py", "python train.py"),
        ("lib.py", "python lib.py"),
        ("run.sh", "bash run.sh"),
    ]:
        with pytest.raises(InputError, match=f"(?s)has no @task function.*command: {line}"):
            Plan.load(name, ["lr=1,2"], lab.out)
    assert not (lab.folder / "ran").exists()
    with pytest.raises(InputError, match=r"several tasks, so name one: .*toys\.py:bowl"):
        Plan.load("toys.py", [], lab.out)


def test_values_arrive_as_they_were_typed(load):
    typed = ["007", "1.10", "1.1", "1e3", "0.5", "3", "True", "true", "null", "None", "2024-01-02", "no"]
    text = "command: echo {x}\nmetrics: {loss: min}\n"
    for plan in (load(f"{text}grid: {{x: [{', '.join(typed)}]}}"), load(text, f"x={','.join(typed)}")):
        assert [value for _, value in arguments(plan)] == typed
        assert [plan.configuration(cell.given).params["x"] for cell in plan.cells[4:6]] == [0.5, 3]


def test_absent_values_switches_lists_and_braces(load):
    plan = load("""
        command: echo -v --m {m} o.m={m} -q --m={m} {--amp} --sizes {sizes} s={sizes} ${a.b} {{x}} {seed}
        metrics: {loss: min}
        params: {sizes: [1, 2]}
        grid: [{amp: true, m: 0.5}, {amp: False}]
    """)
    end = ["--sizes", "1", "2", "s=[1, 2]", "${a.b}", "{x}", "7"]
    assert arguments(plan) == [
        ["echo", "-v", "--m", "0.5", "o.m=0.5", "-q", "--m=0.5", "--amp", *end],
        ["echo", "-v", "-q", *end],
    ]
    assert "m" not in plan.configuration(plan.cells[1].given).params


def test_a_range_in_whole_numbers_is_searched_in_them_and_one_trial_takes_its_start(load):
    plan = load("""
        command: echo {a} {b} {c} {schema} {name}
        metrics: {loss: min}
        params: {name: x}
        search:
          a: {low: 1, high: 9}
          b: {low: 1.0, high: 9, when: {schema: v}}
          c: {low: 0, high: 1}
          schema: {choices: [u, v]}
    """)
    assert plan.whole == {"a"}
    assert trial_of("s.yaml", ["c=0.5", "name=y"])[1] == {"name": "y", "a": 1, "c": 0.5, "schema": "u"}


def test_it_runs_beside_the_sweep_file_unless_the_script_is_only_here(load, lab):
    assert load(CLEAN, file="sweeps/s.yaml").loaded.folder == lab.folder
    lab.write({"sweeps/train.py": ""})
    assert load(CLEAN, file="sweeps/s.yaml").loaded.folder == lab.folder / "sweeps"


def test_code_and_the_command_count_and_comments_do_not(load, lab):
    first = load(CLEAN).loaded.source
    lab.write({"train.py": "import model  # the network\n\nprint( 1 )"})
    assert load(CLEAN.replace("1e-3", "1, 2")).loaded.source == first
    assert load(CLEAN.replace("a b", "a c")).loaded.source != first
    lab.write({"model.py": "N = 2"})
    assert load(CLEAN).loaded.source != first


def test_a_number_in_quotes_can_start_a_tasks_search(load):
    sweep = {"task": "toys.py:bowl", "search": {"x": {"low": 0, "high": 1}}, "start": {"x": "0.5"}}
    assert load(json.dumps(sweep)).sweep.start == [{"x": 0.5}]


@given(st.text(), st.text())
def test_a_value_is_one_argument_whatever_it_holds(one, other):
    words = command_line.split("run {a} --b={b}")
    assert command_line.fill(words, {"a": one, "b": other}) == ["run", one, f"--b={other}"]


@given(st.lists(st.text(), min_size=1), st.text())
def test_a_reference_gives_back_its_command(tmp_path_factory, words, unit):
    command = Command(tmp_path_factory.getbasetemp(), tuple(words), {"a b": Metric("max", unit)})
    assert Command.named(command.reference) == command
    assert shlex.split(command.line) == words
