"""What a cluster's nodes offer, and whether they can run a sweep at all."""

import math
import socket
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.errors import InputError
from harness.running.ray_tune import internals
from harness.sweep.schema import Resources

Request = Mapping[str, float]


def _alive() -> dict[str, Request]:
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def _fits(request: Request, node: Request) -> int:
    return min(math.floor(node.get(name, 0) / amount + 1e-6) for name, amount in request.items())


def request_for(resources: Resources) -> Request:
    """One trial's resources. A request that no node meets, or ever will, would be pending for ever."""
    nodes = [*_alive().values(), *internals.announced_nodes()]
    gpus = any(node.get("GPU") for node in nodes) if resources.gpu == "auto" else resources.gpu
    request = {"CPU": resources.cpu} | ({"GPU": float(gpus)} if gpus else {})
    if not any(_fits(request, node) for node in nodes):
        offers = {f"cpu: {node.get('CPU', 0):g}, gpu: {node.get('GPU', 0):g}" for node in nodes}
        raise InputError(
            f"resources: a trial must fit one node, got cpu: {resources.cpu:g}, gpu: {gpus:g}; "
            f"the nodes have {'; or '.join(sorted(offers))}"
        )
    return request


def slots(request: Request) -> int:
    """How many trials to have under way. An autoscaler grows only while some of them wait."""
    for name in internals.dead_processes():
        raise OSError(f"Ray's {name} has died")
    present = sum(_fits(request, node) for node in _alive().values())
    can_grow = any(_fits(request, node) for node in internals.announced_nodes())
    return max(1, present + (max(4, present // 2) if can_grow else 0))


def check_nodes(request: Request, paths: Iterable[Path]) -> str:
    """Refuse a cluster on which some node couldn't run a trial. Returns the hardware that most slots have."""

    def probe(wanted: list[str], gpu: bool) -> tuple[str, str]:
        """Nested, so that it travels as code and needs no harness."""
        try:
            from harness.trial.machine import hardware
        except ImportError:
            return f"{socket.gethostname()} doesn't have this release of recon-harness installed", ""
        lacking = [f"{socket.gethostname()} can't see {path}" for path in wanted if not Path(path).exists()]
        return next(iter(lacking), ""), hardware(gpu)

    remote, wanted = ray.remote(num_cpus=0)(probe), list(map(str, paths))
    fitting = {node: count for node, resources in _alive().items() if (count := _fits(request, resources))}
    probes = {}
    for node in fitting:
        there = remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False))
        probes[node] = there.remote(wanted, "GPU" in request)
    kinds: Counter[str] = Counter()
    for node, answer in probes.items():
        try:
            problem, kind = ray.get(answer, timeout=120)
        except ray.exceptions.RayError:  # a node that has just died gets no trials
            continue
        if problem:
            raise InputError(
                f"node {node[:8]} on {problem}. Every node needs the harness, and must see --out and the "
                "input files at the same paths, on shared storage"
            )
        kinds[kind] += fitting[node]
    return max(sorted(kinds), key=kinds.__getitem__, default="")
