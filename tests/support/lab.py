"""A folder in which a test uses the product as a user does: through the command, and MLflow's own client."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from urllib.request import url2pathname

import psutil

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
os.environ["HARNESS_SHARE"] = "off"  # or tests that run side by side would wait for each other's cores
for inherited in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(inherited, None)
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as in a background job; commands would inherit that
    signal.signal(signal.SIGINT, signal.default_int_handler)

HARNESS = [sys.executable, "-P", "-m", "harness"]


def wait_for(condition, seconds=300, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


def contents(folder):
    """Each file's bytes and each link's target, by name. No link is followed."""
    paths = [Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files]
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def survivors(processes, seconds=10):
    """Those that are still running after a while."""

    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while (processes := list(filter(running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return processes


class Lab:
    def __init__(self, folder, empty_database=None):
        self.folder, self.out = folder, folder / "harness-out"
        self.env, self.uri, self._started = {}, None, []
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(__file__).with_name("toys.py"), folder)
        if empty_database:  # MLflow takes seconds to make one
            self.out.mkdir()
            shutil.copy(empty_database, self.out)

    def sweep(self, task="bowl", **keys):
        (self.folder / "s.yaml").write_text(json.dumps({"task": f"./toys.py:{task}", **keys}))

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(dedent(text))

    def start(self, *arguments, **options):
        env = os.environ | self.env | ({"MLFLOW_TRACKING_URI": self.uri} if self.uri else {})
        env["STARTED_IN_LAB"] = str(self.folder)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*HARNESS, *map(str, arguments)]
        self._started.append(subprocess.Popen(command, cwd=self.folder, env=env, **pipes | options))
        return self._started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A test that fails may have left a command waiting."""
        for process in self._started:
            process.kill()

    def finish(self, process, code=0, seconds=400):
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        finally:
            process.kill()
        assert process.returncode == code, stdout + stderr
        assert code == 3 or "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(process.args, code, stdout, stderr)

    def harness(self, *arguments, code=0):
        return self.finish(self.start(*arguments), code)

    def run(self, *arguments, code=0):
        return self.harness("run", "s.yaml", *arguments, code=code)

    def once(self, *arguments):
        """The trial's metrics."""
        return json.loads(self.harness("once", *arguments, "--json").stdout)["metrics"]

    def processes(self):
        """All that this lab's commands have started, whether or not their parents are still there."""
        found = psutil.process_iter(["environ"], ad_value=None)
        return [p for p in found if (p.info["environ"] or {}).get("STARTED_IN_LAB") == str(self.folder)]

    def results(self, *arguments, name="s"):
        return json.loads(self.harness("results", name, "--format", "json", *arguments).stdout)

    def calls(self, kind="trial"):
        log = self.folder / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        return Counter(line.removeprefix(f"{kind} ") for line in lines if line.startswith(kind))

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(self.uri or f"sqlite:///{self.out}/mlflow.db")

    def runs(self, level="trial", name="s"):
        experiment = self.client.get_experiment_by_name(name).experiment_id
        return self.client.search_runs([experiment], f"tags.`harness.level` = '{level}'", max_results=50_000)

    def curve(self, run, name="loss"):
        history = self.client.get_metric_history(run.info.run_id, name)
        return sorted((point.step, point.value) for point in history)

    def files(self, run):
        """The content of each of a run's artifacts, by name."""
        if not self.uri:
            return contents(Path(url2pathname(run.info.artifact_uri.removeprefix("file://"))))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(self.client.download_artifacts(run.info.run_id, "", scratch))
            return contents(folder)

    def snapshot(self, name="s"):
        """Every trial's curve, having checked that each has exactly one run, finished, under its parent."""
        parents = {run.info.run_id: run for run in self.runs("configuration", name)}
        assert {run.info.status for run in parents.values()} == {"FINISHED"}
        curves = {}
        for run in self.runs(name=name):
            key = run.data.params["x"], run.data.params["seed"]
            assert key not in curves
            assert (run.info.status, run.data.tags["harness.outcome"]) == ("FINISHED", "finished")
            assert parents[run.data.tags["mlflow.parentRunId"]].data.params["x"] == key[0]
            curves[key] = self.curve(run)
        assert len(parents) == len({x for x, _ in curves})
        return curves
