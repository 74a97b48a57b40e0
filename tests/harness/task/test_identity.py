import shutil
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness import files_in
from harness.task.identity import digest

values = st.recursive(
    st.none() | st.integers(-(2**40), 2**40) | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=6,
)


def respelled(value):
    if isinstance(value, dict):
        return {key: respelled(value[key]) for key in reversed(value)}
    if isinstance(value, list):
        return tuple(map(respelled, value))
    return float(value) if isinstance(value, int) else value


@given(values, values)
def test_hashes_are_equal_exactly_when_values_are(one, other):
    assert digest(one) == digest(respelled(one))
    assert (digest(one) == digest(other)) == (one == other)


def test_values_that_look_alike_differ():
    def times(n):
        return lambda x: x * n

    eye = np.eye(2)
    alike = [
        1,
        True,
        "1",
        [1],
        eye,
        eye.ravel(),
        eye.astype("f4"),
        eye[::-1],
        torch.eye(2),
        torch.eye(2).bfloat16(),
    ]
    alike += [
        ["path", "a"],
        times(1),
        times(2),
        partial(respelled, 1),
        partial(respelled, 2),
        np.float32(0.1),
        0.1,
    ]
    assert len(set(map(digest, alike))) == len(alike)
    assert digest(np.arange(6).reshape(2, 3).T) == digest(np.array([[0, 3], [1, 4], [2, 5]]))
    with pytest.raises(TypeError, match="got a object"):
        digest(object())


def test_a_folder_is_its_visible_files_wherever_it_lies(tmp_path):
    (tmp_path / "a" / "sub").mkdir(parents=True)
    (tmp_path / "a" / "sub" / "x").write_text("1")
    before = digest(tmp_path / "a")
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    (moved / ".DS_Store").write_text("litter")
    (moved / "sub" / "loop").symlink_to(moved)
    (moved / "gone.png").symlink_to("nowhere")
    assert digest(moved) == before and moved / "gone.png" in files_in(moved)
    (moved / "sub" / "x").write_text("2")
    assert digest(moved) != before
