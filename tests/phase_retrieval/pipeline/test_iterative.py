from dataclasses import replace

import torch

from phase_retrieval.pipeline.iterative import Loop, iterate
from phase_retrieval.problem.measurement import measure

CPU = torch.device("cpu")


def test_the_loop_stops_when_it_settles_or_at_its_cap(image, shipped):
    truth, dnn1 = image(), shipped["dnn1"]
    silent = {"last.weight": torch.zeros(1, 16, 1, 1), "last.bias": torch.zeros(1)}
    identity = replace(dnn1, weights=dnn1.weights | silent)
    assert iterate(measure(truth, 0, 0)[0], truth, identity, Loop(), CPU).rounds == 2
    assert iterate(measure(truth, 9, 0)[0], truth, identity, Loop(rounds=3), CPU).rounds == 3
