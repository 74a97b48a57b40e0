import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.trial.script.printed import Printed


def read(*chunks):
    printed = Printed(["loss"])
    return [(found.value, found.step) for chunk in (*chunks, b"") for found in printed.read(chunk)]


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("loss=0.31", None),
        ("the loss : .31.", None),
        ("Epoch [3/10] val_loss: 9, loss: 3.1e-01, acc: 2", 3),
        ('{"step": 100, "loss": 0.31}', 100),
        ("{'loss': np.float64(0.31)}", None),
        ("iter=4 loss=tensor(0.3100, grad_fn=<MseLossBackward0>)", 4),
        ("\x1b[32mloss\x1b[0m=\x1b[1m0.31\x1b[0m", None),
        (" loss =  3.1D-01", None),
        ("steps=5 loss=0.31%", None),
    ],
)
def test_the_ways_to_print_a_number(line, step):
    assert read(line.encode()) == [(0.31, step)]


@pytest.mark.parametrize(
    "line",
    [
        "val_loss=1",
        "val/loss=1",
        "val-loss: 1",
        "loss_2=1",
        "loss=0,31",
        "loss=1.2.3",
        "loss: 12:30",
        "loss=info",
    ],
)
def test_what_only_looks_like_the_metric(line):
    assert read(line.encode()) == []


def test_a_progress_bar_counts_each_value_once_and_nan_is_a_value():
    bar = "".join(f"\r {n}0%|#| {n}/9 [3it/s, loss={n // 3}]" for n in range(9))
    *values, last = [value for value, _ in read(f"{bar}\nloss=2\nloss: NaN".encode())]
    assert values == [0, 1, 2, 2] and math.isnan(last)


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.integers(1, 20))
def test_every_value_arrives_exactly_however_the_output_is_cut(values, size):
    output = b"".join(b"\xff \xc3\xa9 loss=%r\r\n" % value for value in values)
    chunks = [output[start : start + size] for start in range(0, len(output), size)]
    assert [value for value, _ in read(*chunks)] == values
