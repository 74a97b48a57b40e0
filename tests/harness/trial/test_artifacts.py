"""Whatever a trial leaves among its artifacts, it is stored, and nothing of the user's is touched."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.trial.artifacts import hand_over
from lab import contents

INPUTS = {"data/a.txt": "a", "data/deep/b.txt": "b"}
TASK = """
import os
import numpy as np
from toys import HERE, Bowl, toy

NAMES = ["images", "x.png/y", "a b#c%41?.txt", "back\\\\slash", "new\\nline", "..dots", "end."]
NAMES += ["c:d", "file:x"]
NAMES += ["漢", "n" * 255, "p" * 251 + ".png", os.fsdecode(b"\\xff.png"), "trial.json", "semi;colon", " "]

def link(ctx, under=""):
    ctx.artifact(f"{under}own/kept.txt").write_text("kept")
    targets = {"inputs": HERE / "data", "input": HERE / "data/a.txt", "dangling": "nowhere", "loop": "loop"}
    targets |= {"sibling": "own/kept.txt", "twin": ctx.artifact(f"{under}own"), "own/up": ".."}
    for name, target in targets.items():
        ctx.artifact(under + name).symlink_to(target)

@toy
def litter(params: Bowl, ctx):
    if params.label == "names":
        for number, name in enumerate(NAMES):
            ctx.artifact(name).write_text(f"named {number}")
    else:
        link(ctx)
        ctx.stage(link, under="staged/")
        os.mkfifo(ctx.artifact("pipe"))
        for name in ("picture.png", "traceback.txt", "returned.txt", "trial-curves.csv"):
            ctx.artifact(name).symlink_to(HERE / "data/a.txt")
    ctx.image("picture", np.eye(2))
    if params.label == "resumable":
        ctx.checkpoint(1)
    assert params.label in ("", "names"), "as it was told to"
    return {"loss": 1, "words": "no number"}
"""


@pytest.fixture
def littering(lab):
    lab.write({"litter.py": TASK, **INPUTS})
    before = contents(lab.folder / "data")
    yield
    assert contents(lab.folder / "data") == before


def check_links(lab, files):
    for under in ("", "staged/"):
        assert {files[under + name] for name in ("own/kept.txt", "sibling", "twin/kept.txt")} == {b"kept"}
        assert files[f"{under}inputs.link.txt"].decode() == f"{lab.folder}/data\n"
        assert files[f"{under}input.link.txt"].decode() == f"{lab.folder}/data/a.txt\n"
        assert files[f"{under}dangling.link.txt"].endswith(b"/nowhere\n")
    assert files["picture.png"].startswith(b"\x89PNG") and not {b"a", b"b"} & set(files.values())
    assert all(isinstance(content, bytes) for content in files.values())


def test_links_and_odd_names_are_stored_by_finished_and_failed_trials(lab_of_each_store, littering):
    lab = lab_of_each_store
    lab.write({"s.yaml": "{task: litter.py, name: litter, grid: {label: ['', failed, resumable, names]}}"})
    assert "not everything has reached" not in lab.run(code=3).stderr
    assert not list(lab.out.glob("outbox/*/"))
    stored = {run.data.params["label"]: lab.files(run) for run in lab.runs(name="litter")}
    assert {f"named {number}".encode() for number in range(16)} <= set(stored.pop("names").values())
    for label, files in stored.items():
        check_links(lab, files)
        assert not label or b"as it was told to" in files["traceback.txt"]
    assert len(stored) == 3 and stored[""]["returned.txt"] == b"words: 'no number'\n"


def test_once_into_the_users_own_folder_replaces_only_its_own_files(lab, littering):
    lab.write({"sibling": "mine", "trial.json": "mine", "cache/mine.stage": "mine", "work/mine": "mine"})
    (lab.folder / "own").symlink_to("data")
    before = contents(lab.folder)
    lab.once("litter.py", "--out", ".")
    first = contents(lab.folder)
    lab.once("litter.py", "--out", ".")
    lab.harness("cache", "--clear", "--out", ".")
    after = contents(lab.folder)
    assert before.items() <= after.items() and after.keys() <= first.keys()
    assert after["harness-sibling"] == after["harness-own/kept.txt"] == b"kept"
    assert [name for name in after if name.startswith("cache/")] == ["cache/mine.stage"]
    lab.harness("once", "litter.py", "label=resumable", "--out", "failed", code=3)
    files = contents(lab.folder / "failed")
    check_links(lab, {name: content for name, content in files.items() if not name.startswith("work/")})


PLACES = ["a", "b", "c", "folder/d", "folder/e", "other/f"]
TARGETS = [
    *PLACES,
    "file",
    "folder",
    "other",
    "folder/file",
    ".",
    "..",
    "../data",
    "../data/a.txt",
    "nowhere",
]


@given(
    st.dictionaries(st.sampled_from(PLACES), st.tuples(st.sampled_from(TARGETS), st.booleans())),
    st.booleans(),
)
def test_any_tangle_of_links_becomes_plain_files(links, keep):
    with tempfile.TemporaryDirectory() as scratch:
        root, files = Path(scratch), Path(scratch, "files")
        for name in ["data/a.txt", "files/file", "files/folder/file", "files/other/file"]:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(name)
        for place, (target, relative) in links.items():
            link = files / place
            link.symlink_to(os.path.relpath(files / target, link.parent) if relative else files / target)
        before = contents(files)
        readable = {name: (files / name).read_bytes() for name in before if (files / name).is_file()}
        hand_over(files, root / "stored", keep)
        stored = contents(root / "stored")
        assert contents(root / "data") == {"a.txt": b"data/a.txt"} and contents(files) == (
            before if keep else {}
        )
        assert all(isinstance(content, bytes) and content != b"data/a.txt" for content in stored.values())
        assert {
            name: text for name, text in readable.items() if text != b"data/a.txt"
        }.items() <= stored.items()
        assert all((root / "stored" / name).exists() or f"{name}.link.txt" in stored for name in links)
