"""A real three-node Ray cluster on loopback, with logical GPUs."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

import services
from lab import wait_for
from services import RayCluster, free_port

pytestmark = pytest.mark.slow
NODE = {"num_cpus": 2, "num_gpus": 1}


@pytest.fixture(scope="module")
def cluster():
    with RayCluster(NODE, NODE, NODE) as cluster:
        yield cluster


@pytest.fixture
def lab(lab, cluster):
    lab.env = cluster.env | {"RAY_ADDRESS": cluster.address}
    return lab


GPU_TASK = """
import os, time
from toys import HERE, Bowl, note, toy
@toy
def gpu(params: Bowl, ctx):
    began = time.time()
    note(f"gpu {params.label} {os.environ['CUDA_VISIBLE_DEVICES']}")
    while (HERE / "calls.log").read_text().count(params.label) < params.k:  # until every slot is taken
        time.sleep(0.05)
    time.sleep(0.5)
    return {"loss": 0, "began": began, "ended": time.time()}
"""


def test_gpus_are_honoured_whole_and_in_fractions(lab, cluster):
    lab.write({"gpu.py": GPU_TASK})
    for gpu, slots in [("auto", 3), (0.5, 6)]:
        name = f"g{gpu}"
        lab.harness(
            "run", "gpu.py", f"name={name}", f"label={name}", f"k={slots}", "seeds=9", f"resources.gpu={gpu}"
        )
        assert lab.calls("gpu")[f"{name} 0"] == 9
        spans = [(run.data.metrics["began"], run.data.metrics["ended"]) for run in lab.runs(name=name)]
        assert max(sum(began <= moment < ended for began, ended in spans) for moment, _ in spans) == slots
    assert "the nodes have cpu: 2, gpu: 1" in lab.harness("run", "gpu.py", "resources.gpu=2", code=2).stderr


def test_a_wrong_token_or_address_is_a_clear_error(lab):
    lab.sweep()
    assert "can't join" in lab.run("--address", f"127.0.0.1:{free_port()}", code=2).stderr
    lab.env["RAY_AUTH_TOKEN"] = "wrong"
    assert "can't join" in lab.run(code=2).stderr


@pytest.mark.parametrize(
    "sweep",
    [
        {"task": "phase_retrieval", "params": {"size": 64, "limit": 2, "m": 20, "n": 3000}},
        {"task": "thz_dop", "params": {"size": 32, "network": "unet", "iterations": 40}},
    ],
    ids=lambda sweep: sweep["task"],
)
def test_the_shipped_tasks_use_every_node_and_a_shared_server(lab, cluster, server, sweep):
    lab.uri = server.uri
    keys = {"name": sweep["task"], "seeds": 9, "resources": {"gpu": "auto"}}
    (lab.folder / "s.yaml").write_text(json.dumps(sweep | keys))
    lab.run()
    runs = lab.runs(name=sweep["task"])
    assert Counter(run.info.status for run in runs) == {"FINISHED": 9}
    assert {run.data.tags["harness.node"] for run in runs} == set(cluster.nodes)
    assert all(lab.client.list_artifacts(run.info.run_id) for run in runs)


def test_a_node_is_lost_and_another_joins(lab, cluster):
    lab.sweep("walk", params={"steps": 12, "pause": 0.3}, grid={"x": list(range(24))}, resources={"gpu": 1})
    driver = lab.start("run", "s.yaml")
    wait_for(lambda: "3.0 0 4" in lab.calls("step"))
    (lab.folder / "toys.py").unlink()  # so the new node needs the driver's copy
    cluster.ask(remove=cluster.nodes.pop())
    cluster.nodes.append(cluster.add(**NODE))
    lab.finish(driver)
    curves = lab.snapshot()
    assert len(curves) == 24 and all([step for step, _ in c] == list(range(12)) for c in curves.values())
    assert len({round(curve[-1][1] - float(x), 9) for (x, _), curve in curves.items()}) == 1
    assert cluster.nodes[-1] in {run.data.tags["harness.node"] for run in lab.runs()}
    assert lab.calls("step").total() <= 24 * 12 + 1


def test_a_plugin_runs_on_every_node_after_its_file_is_removed(lab, cluster):
    shutil.copy(Path(services.__file__).with_name("bench.py"), lab.folder)
    lab.write({"mine.py": "import time\ndef f(x):\n    time.sleep(2)\n    return 3"})
    driver = lab.start("run", "bench.py", "method=mine.py:f", "seeds=9", "resources.gpu=1")
    assert "9 trials to run" in driver.stderr.readline()
    (lab.folder / "mine.py").unlink()
    lab.finish(driver)
    runs = lab.runs(name="bench")
    assert sorted(run.data.metrics["loss"] for run in runs) == [9 + seed / 100 for seed in range(9)]
    assert len({run.data.tags["harness.node"] for run in runs}) > 1


def test_an_input_that_the_nodes_cannot_see_is_refused(lab):
    lab.sweep()
    with (lab.folder / "s.yaml").open() as file:
        descriptor = os.dup2(file.fileno(), 900)  # a file that only the driver has
        driver = lab.start("run", "s.yaml", "data=/dev/fd/900", pass_fds=[descriptor])
        os.close(descriptor)
    assert "can't see /dev/fd/900" in lab.finish(driver, 2).stderr and not lab.calls()


def test_a_request_waits_for_a_node_that_an_autoscaler_can_add(lab, cluster):
    cluster.ask(promise={"CPU": 2, "GPU": 4})
    lab.sweep(resources={"gpu": 4})
    driver = lab.start("run", "s.yaml")
    wait_for(lambda: "0/1 trials" in driver.stderr.readline() or driver.poll() is not None)
    cluster.add(num_cpus=2, num_gpus=4)
    lab.finish(driver)
    assert len(lab.snapshot()) == 1
