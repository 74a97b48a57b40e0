"""Real nights in a real repository. The task states its own cost, so that no verdict rests on a clock."""

import json
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from xml.etree import ElementTree

import pytest

import toys
from harness.nightly.history import read_history, store_night
from harness.nightly.suite import load_suite
from harness.records import NightRecord
from harness.tracking.store import open_store
from lab import wait_for

TASK = """
import time
from toys import Bowl, note
from harness import Metric, task
PSNR, SIZE = {psnr}, {size}
def heavy():
    note("stage")
@task(metrics={{
    "psnr": Metric("max", "dB", 0.05), "table_mb": Metric("min", "MB"),
    "runtime_s": Metric("min", "s", 1e4), "peak_memory_mb": Metric("min", "MB", 1e4),
}})
def bench(params: Bowl, ctx):
    ctx.stage(heavy)
    time.sleep(params.pause)
    return {{"psnr": PSNR + ctx.seed, "table_mb": SIZE}}
"""


def git(lab, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
    return subprocess.check_output(command, cwd=lab.folder, text=True).strip()


def commit(lab, psnr=20, size=1000, extra=""):
    (lab.folder / "bench.py").write_text(TASK.format(psnr=psnr, size=size) + extra)
    git(lab, "add", "bench.py", "toys.py", "s.yaml")
    git(lab, "commit", "--allow-empty", "-qm", "a change")
    return git(lab, "rev-parse", "HEAD")


@pytest.fixture
def lab(lab):
    (lab.folder / "s.yaml").write_text("task: bench.py\nseeds: 2")
    git(lab, "init", "-q")
    (lab.folder / ".git" / "info" / "exclude").write_text("harness-out\ncalls.log\n")
    return lab


def junit(lab):
    return ElementTree.parse(lab.out / "nightly" / "s" / "junit.xml").getroot()


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    received = []
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


@pytest.mark.slow
def test_drift_adds_up_until_it_is_accepted(lab, webhook):
    lab.env = {"HARNESS_WEBHOOK": webhook[0], "no_proxy": "127.0.0.1"}
    first = commit(lab)
    assert "now the baseline" in lab.harness("nightly", "s.yaml").stdout
    commit(lab, psnr=19.97, size=1030)
    assert "s: pass." in lab.harness("nightly", "s.yaml").stdout and not webhook[1]
    last = commit(lab, psnr=19.94, size=1060)
    said = lab.harness("nightly", "s.yaml", code=1).stdout
    assert all(
        part in said for part in ["psnr", "-0.06 dB [-0.06, -0.06]", "+6.0% [", f"{first[:10]}..{last[:10]}"]
    )
    assert junit(lab).get("failures") == "3" and [call["verdict"] for call in webhook[1]] == ["regressed"]
    assert "| regressed | s | psnr |" in (lab.out / "nightly" / "s" / "summary.md").read_text()
    lab.harness("nightly", "s.yaml", "--accept")
    before = lab.calls("stage").total()
    assert "s: pass." in lab.harness("nightly", "s.yaml").stdout
    assert lab.calls("stage").total() > before
    assert len(lab.runs("night", "nightly/s")) == 5 and len(lab.runs(name="nightly/s/s")) == 10
    page = (lab.folder / lab.harness("report", "s").stdout.strip()).read_text()
    assert "Changed at night" in page and lab.runs("night", "nightly/s")[0].info.run_id in page

    assert "new " in lab.harness("nightly", "s.yaml", "x=1", code=4).stdout
    commit(lab, psnr=None)
    assert "broken" in lab.harness("nightly", "s.yaml", "--accept", code=3).stdout


def test_an_overlapping_night_is_locked_out_and_an_interrupted_one_is_no_pass(lab):
    commit(lab)
    night = lab.start("nightly", "s.yaml", "pause=300")
    wait_for(lambda: lab.calls("stage"))
    assert "already running" in lab.harness("nightly", "s.yaml", code=2).stderr
    night.terminate()
    lab.finish(night, 143)
    assert junit(lab).get("errors") == "1" and not lab.client.get_experiment_by_name("nightly/s")


@pytest.mark.slow
def test_against_and_bisect_leave_the_checkout_alone(lab):
    commits = [commit(lab, psnr=20 if n < 11 else 19.9, extra="nonsense(" * (n == 8)) for n in range(17)]
    (lab.folder / "bench.py").write_text(TASK.format(psnr=21, size=1200))
    state = [git(lab, *command) for command in (["status", "--short"], ["reflog"], ["worktree", "list"])]
    said = lab.harness("nightly", "s.yaml", "--against", "HEAD", code=1).stdout
    assert "+20.0%" in said and "+1.1 dB" in said and "with uncommitted changes" in said
    assert lab.harness("bisect", "s.yaml", "--good", commits[0]).stdout.startswith(
        f"{commits[11]} is the first"
    )
    assert "has no commit 'nope'" in lab.harness("nightly", "s.yaml", "--against", "nope", code=2).stderr
    assert state == [
        git(lab, *command) for command in (["status", "--short"], ["reflog"], ["worktree", "list"])
    ]


def test_a_plugins_file_is_compared_between_commits_too(lab):
    shutil.copy(Path(toys.__file__).with_name("bench.py"), lab.folder)
    lab.write({"s.yaml": "{task: bench.py, params: {method: mine.py:f}}", "mine.py": "def f(x): return 1"})
    git(lab, "add", ".")
    git(lab, "commit", "-qm", "a method")
    lab.write({"mine.py": "def f(x): return 2"})
    said = lab.harness("nightly", "s.yaml", "--against", "HEAD", code=1).stdout
    assert re.search(r"regressed +s +loss +1 +4 ", said)


SCATTERING = """
import random
from toys import HERE, Bowl, note, toy
@toy
def scattering(params: Bowl, ctx):
    note("trial")
    rounding = random.Random((HERE / "calls.log").stat().st_size)  # differs between runs, and not by chance
    start, loss = ctx.restore() or (0, 20 + float((HERE / "loss.txt").read_text()))
    for step in range(start, 4):
        loss += rounding.gauss(0, 0.05)
        ctx.report(step, loss=loss)
        ctx.checkpoint((step + 1, loss * (not params.fault)))
    return {"loss": loss}
"""


def test_check_allows_for_a_little_scatter_and_still_finds_a_wrong_checkpoint(lab):
    lab.write({"scattering.py": SCATTERING, "loss.txt": "0"})
    said = lab.harness("check", "scattering.py").stdout
    assert "loss scatters by 0." in said and "ok      a trial resumed" in said
    assert "FAILED  a trial resumed" in lab.harness("check", "scattering.py", "fault=yes", code=3).stdout


@pytest.mark.slow
def test_a_task_that_scatters_passes_until_it_gets_worse(lab):
    lab.write({"scattering.py": SCATTERING, "loss.txt": "0", "s.yaml": "task: scattering.py"})
    assert "now the baseline" in lab.harness("nightly", "s.yaml").stdout
    assert "s: pass" in lab.harness("nightly", "s.yaml").stdout
    lab.write({"loss.txt": "0.5"})
    said = lab.harness("nightly", "s.yaml", code=1).stdout
    assert re.search(r"regressed +s +loss .* a trial scatters by 0\.", said)


def test_the_baseline_is_the_last_accepted_night_whatever_the_clock_said(lab):
    store = open_store(lab.out, None)
    for key, started_ms, accepted in [("ahead", 9000, True), ("right", 2000, True), ("behind", 1000, False)]:
        store_night(
            store, "s", NightRecord(key, started_ms, "none", False, "", {}, accepted=accepted), {}, ""
        )
    history = read_history(store, "s")
    assert [night.key for night in history.nights.values()] == ["ahead", "right", "behind"]
    assert history.baseline.key == "right"


def test_a_case_outlives_code_edits_and_moves_but_notices_other_data(lab, tmp_path):
    (lab.folder / "a.txt").write_text("a")
    lab.sweep(params={"data": "a.txt"})
    moved = shutil.copytree(lab.folder, tmp_path / "moved")
    (moved / "toys.py").write_text(
        (moved / "toys.py").read_text().replace("y: float = 0.0", "y: float = 1.0")
    )
    [one], [other] = (
        load_suite(str(folder / "s.yaml"), [], lab.out, "").benchmarks for folder in (lab.folder, moved)
    )
    assert (one.key, one.data) == (other.key, other.data)
    (moved / "a.txt").write_text("b")
    [edited] = load_suite(str(moved / "s.yaml"), [], lab.out, "").benchmarks
    assert edited.key == one.key and edited.data != one.data


def test_the_shipped_suite_covers_both_tasks_and_the_harness(tmp_path):
    tasks = [
        plan.loaded.reference.rpartition(":")[2] for plan in load_suite("nightly", [], tmp_path, "").plans
    ]
    assert tasks == ["phase_retrieval", "thz_dop", "overhead"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_schedules_hold_awkward_paths(lab, tmp_path):
    commit(lab)
    options = ["s.yaml", 'label=a "b" 5% $HOME', "--out", "my 100% out", "--at", "3:05"]
    lab.harness("schedule", *options, "--to", tmp_path / "units")
    checked = subprocess.run(
        ["systemd-analyze", "verify", *(tmp_path / "units").iterdir()], capture_output=True, text=True
    )
    assert checked.returncode == 0 and "harness-s" not in checked.stderr, checked.stderr
    assert '"label=a \\"b\\" 5%% $$HOME"' in (tmp_path / "units" / "harness-s.service").read_text()
    line = lab.harness("schedule", *options, "--format", "cron").stdout
    assert line.startswith("5 3 * * * cd ") and line.count("%") == line.count("\\%") == 3
