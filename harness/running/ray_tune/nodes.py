"""What a cluster's nodes offer, and whether they can run a sweep at all."""

import math
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.errors import InputError
from harness.sweep.schema import Resources

Request = Mapping[str, float]


def _alive() -> dict[str, Request]:
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def _promised() -> list[Request]:
    """The kinds of node that an autoscaler may add."""
    config = ray._private.state.state.get_cluster_config()
    return [dict(group.resources) for group in config.node_group_configs if group.max_count] if config else []


def _fits(request: Request, node: Request) -> int:
    return min(math.floor(node.get(name, 0) / amount + 1e-6) for name, amount in request.items())


def request_for(resources: Resources) -> Request:
    """One trial's resources. A request that no node meets, or ever will, would be pending for ever."""
    nodes = [*_alive().values(), *_promised()]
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
    for name, _ in cast(Any, ray._private.worker.global_worker.node).dead_processes():
        raise OSError(f"Ray's {name} has died")  # only a private Ray's processes are listed
    present = sum(_fits(request, node) for node in _alive().values())
    return max(1, present + (max(4, present // 2) if any(_fits(request, n) for n in _promised()) else 0))


def check_nodes(request: Request, paths: Iterable[Path]) -> None:
    """Refuse a cluster on which some node couldn't run a trial, before any has started."""

    def probe(wanted: list[str]) -> str | None:  # nested, so that it travels as code and needs no harness
        from importlib.util import find_spec

        lacking = [f"can't see {path}" for path in wanted if not Path(path).exists()]
        if not find_spec("harness"):
            return f"{socket.gethostname()} doesn't have recon-harness installed"
        return f"{socket.gethostname()} {lacking[0]}" if lacking else None

    remote, wanted = ray.remote(num_cpus=0)(probe), list(map(str, paths))
    probes = {
        node: remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(
            wanted
        )
        for node, resources in _alive().items()
        if _fits(request, resources)
    }
    for node, answer in probes.items():
        try:
            problem = ray.get(answer, timeout=120)
        except ray.exceptions.RayError:  # a node that has just died gets no trials
            continue
        if problem:
            raise InputError(
                f"node {node[:8]} on {problem}. Every node needs the harness, and must see --out and the "
                "input files at the same paths, on shared storage"
            )
