"""Real servers on loopback, for the tests and the benchmarks."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from lab import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def postgres():
    """A throw-away server. PostgreSQL won't run as root."""
    user, programs, port = "postgres" if os.geteuid() == 0 else None, postgres_programs(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "mlflow", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


class MlflowServer:
    """`mlflow server` with proxied artifacts. It can be killed, and started again on the same port."""

    def __init__(self, database, folder):
        self.database, self.folder, self.port = database, folder, free_port()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(self.port)]
        command += [
            "--backend-store-uri",
            self.database,
            "--artifacts-destination",
            self.folder / "artifacts",
        ]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_for(lambda: listening(self.port) or self.process.poll() is not None, 240)
        assert self.process.poll() is None, (self.folder / "server.log").read_text()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not listening(self.port))


class RayCluster:
    """Nodes with logical resources, started privately by this file run as a program."""

    def __init__(self, *nodes):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([sys.executable, __file__], **pipes)
        self.env = json.loads(self.process.stdout.readline())
        self.nodes = [self.add(**node) for node in nodes]
        self.address = self.ask(address=True)

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def add(self, **resources):
        return self.ask(add=resources)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait()


def serve_cluster():
    from harness.running.ray_tune.cluster import privately, watched_folder

    with privately(), watched_folder() as folder:
        os.environ["RAY_TMPDIR"] = folder
        from ray.cluster_utils import Cluster
        from ray.core.generated.autoscaler_pb2 import ClusterConfig

        cluster, nodes = Cluster(shutdown_at_exit=False), {}
        print(json.dumps({k: v for k, v in os.environ.items() if k.startswith("RAY_")}), flush=True)
        for request in map(json.loads, sys.stdin):
            answer = cluster.address
            if "add" in request:
                node = cluster.add_node(object_store_memory=10**8, **request["add"])
                nodes[answer := node.node_id[:8]] = node
            if "remove" in request:
                cluster.remove_node(nodes[request["remove"]], allow_graceful=False)
            if "promise" in request:  # as an autoscaler announces the nodes that it can add
                group = {"name": "promised", "resources": request["promise"], "max_count": 1}
                config = ClusterConfig(node_group_configs=[group]).SerializeToString()
                cluster.head_node.get_gcs_client().report_cluster_config(config)
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve_cluster()
