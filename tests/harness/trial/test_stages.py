"""A stage is computed again exactly when something that it depends on has changed."""

import h5py
import numpy as np
import pytest

READERS = """
import functools, glob, importlib, multiprocessing, subprocess, tempfile
from pathlib import Path
import h5py
import numpy as np
from toys import Bowl, note, toy

def number(name):
    return float(Path(name).read_text())

@functools.cache
def memoised():
    return number("memo.txt")

def config():
    return number("config.yaml")
def lazy():
    return importlib.import_module("late" + "_module").N
def native():
    with h5py.File("scan.h5") as file:
        return float(file["n"][()])
def array():
    return float(np.load("array.npy", mmap_mode="r")[0])
def listing():
    return sum(map(number, glob.glob("cases/*.txt")))
def optional():
    try:
        return number("optional.txt")
    except FileNotFoundError:
        return 1
def remembered():
    return memoised()
def pooled():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(number, ["pooled.txt"])
def program():
    return float(subprocess.check_output(["cat", "program.txt"]))
def inner():
    return number("inner.txt")
def outer(ctx):
    return ctx.stage(inner)
def writer():
    Path("written.txt").write_text("1")
    with h5py.File("written.h5", "w") as file:
        file["n"] = 1
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x").write_text("1")
        return number("written.txt") * number(f"{folder}/x")

def counted(function, ctx):
    note(f"stage {function.__name__}")
    return function(ctx) if function is outer else function()

@toy
def readers(params: Bowl, ctx):
    memoised()
    stages = [config, lazy, native, array, listing, optional, pooled, program, outer, writer]
    found = {stage.__name__: ctx.stage(counted, function=stage) for stage in stages}
    return {"loss": 0, "remembered": ctx.stage(counted, function=remembered), **found}
"""
READING = [
    "config",
    "lazy",
    "native",
    "array",
    "listing",
    "optional",
    "pooled",
    "program",
    "outer",
    "remembered",
]


def test_a_stage_follows_the_files_that_it_reads_and_not_those_that_it_writes(lab):
    def put(n):
        names = ["config.yaml", "memo.txt", "pooled.txt", "program.txt", "inner.txt", "written.txt"]
        lab.write(dict.fromkeys(names, str(n)) | {"late_module.py": f"N = {n}", f"cases/{n}.txt": "1"})
        np.save(lab.folder / "array.npy", [n])
        with h5py.File(lab.folder / "scan.h5", "w") as file:
            file["n"] = n

    def values():
        metrics = lab.once("readers.py")
        assert metrics["writer"] == 1
        return {name: metrics[name] for name in READING}

    lab.write({"readers.py": READERS})
    put(1)
    assert values() == dict.fromkeys(READING, 1)
    put(1)
    lab.write({"late_module.py": "N = 1  # a comment", "cases/notes.md": "no case", "unread.txt": "1"})
    assert values() == dict.fromkeys(READING, 1)
    assert lab.calls("stage") == dict.fromkeys([*READING, "writer"], 1)
    put(2)
    lab.write({"optional.txt": "2"})
    assert values() == dict.fromkeys(READING, 2)
    assert lab.calls("stage") == dict.fromkeys(READING, 2) | {"writer": 1}


KEYS = """
import dataclasses, functools
from toys import Bowl, note, toy

def one():
    return 1
def wrapped(n):
    return functools.wraps(one)(lambda: n * one())
def cached(n):
    return functools.cache(wrapped(n))
def nested(n):
    inner = lambda: n
    return lambda: inner()
def by_default(n):
    return lambda n=n: n
def by_partial(n):
    return functools.partial(abs, n)
def by_lambda(n):
    return {2: lambda: 2, 3: lambda: 3}[n]
class Wrapper:
    def __init__(self, n):
        self.n = n
        functools.update_wrapper(self, one)
    def __call__(self):
        return self.n
@dataclasses.dataclass
class Model:
    n: int
    def value(self):
        return self.n
def method(n):
    return Model(n).value

def call(function):
    note("stage")
    return function()

@toy
def keys(params: Bowl, ctx):
    found = {"loss": 0}
    for make in (wrapped, cached, nested, by_default, by_partial, by_lambda, Wrapper, method):
        for n in (2, 3, 2):
            found[f"{make.__name__}/input/{n}"] = ctx.stage(call, function=make(n))
            found[f"{make.__name__}/stage/{n}"] = ctx.stage(make(n))
    return found
"""


def test_wrappers_and_closures_have_keys_of_their_own(lab):
    lab.write({"keys.py": KEYS})
    for _ in range(2):
        values = {name: value for name, value in lab.once("keys.py").items() if "/" in name}
        assert len(values) == 32 and values == {name: int(name[-1]) for name in values}
        assert lab.calls("stage").total() == 16


MEDDLER = """
import dataclasses, os, random
import numpy as np
import torch
from toys import Bowl, note, toy

@dataclasses.dataclass
class Box:
    items: list

def meddle(array, tensor, box, generator, closure):
    note("stage")
    array += 1
    tensor += 1
    box.items.append(1)
    generator.random()
    closure()
    random.random(), np.random.random(), torch.rand(1)
    torch.set_default_dtype(torch.float64)
    os.environ["MEDDLED"] = "1"
    os.chdir("/")
    return array

@toy
def meddler(params: Bowl, ctx):
    array, tensor, box, generator, seen = np.zeros(2), torch.zeros(2), Box([]), ctx.rng("a"), []
    inputs = dict(array=array, tensor=tensor, box=box, generator=generator, closure=lambda: seen.append(1))
    returned = ctx.stage(meddle, **inputs)
    returned *= 5
    changed = array.sum() + tensor.sum() + len(box.items) + len(seen) + len(os.environ.get("MEDDLED", ""))
    return {
        "loss": random.random() + np.random.random() + torch.rand(1).item() + generator.random(),
        "changed": changed + (os.getcwd() == "/") + (torch.ones(1).dtype != torch.float32),
        "returned": returned.sum(),
    }
"""


def test_a_hit_leaves_a_trial_as_a_miss_does_whatever_the_stage_did(lab):
    lab.write({"meddler.py": MEDDLER})
    miss, hit = lab.once("meddler.py"), lab.once("meddler.py")
    assert lab.calls("stage").total() == 1
    assert [(trial["loss"], trial["changed"], trial["returned"]) for trial in (miss, hit)] == [
        (miss["loss"], 0, 10)
    ] * 2


HEAVY = """
import time
import numpy as np
from toys import Bowl, note, toy

def heavy():
    note("stage")
    time.sleep(0.3)
    return np.ones(200_000_000, np.uint8)[:50_000_000].copy()

@toy
def costly(params: Bowl, ctx):
    held = np.ones(100_000_000, np.uint8)
    return {"loss": ctx.stage(heavy)[0] + held[0]}
"""


def test_a_hit_is_charged_the_time_and_memory_of_a_miss(lab):
    lab.write({"costly.py": HEAVY})
    miss, hit = lab.once("costly.py"), lab.once("costly.py")
    assert lab.calls("stage").total() == 1 and hit["runtime_s"] >= 0.3
    assert 330 < hit["peak_memory_mb"] == pytest.approx(miss["peak_memory_mb"], rel=0.03)
