"""One night, from the lock to the stored verdict."""

import secrets
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.nightly import machine, measuring, summaries
from harness.nightly.checkouts import Checkout, checkout_of, repository
from harness.nightly.comparing import compare
from harness.nightly.costs import LOOKS
from harness.nightly.findings import EXIT_CODES, Finding, Readings, overall
from harness.nightly.history import read_history, store_night
from harness.nightly.quality import failures
from harness.nightly.suite import Suite, experiment_name, load_suite
from harness.records import NightRecord, now_ms
from harness.running.launch import launch, prepare_folder
from harness.tracking.outbox import file_name
from harness.tracking.provenance import provenance
from harness.tracking.reading import Unreachable, reaching, read_known
from harness.tracking.store import open_store


def run_night(
    file: str,
    arguments: Sequence[str],
    out: Path,
    uri: str | None,
    accept: bool,
    against: str | None,
    webhook: str | None,
) -> int:
    """Returns the exit code."""
    if accept and against:
        raise InputError("--against leaves the baseline alone, so it can't go with --accept")
    if webhook and not webhook.startswith(("http://", "https://")):
        raise InputError("a webhook's address starts with https:// or http://")
    key = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    suite = load_suite(file, arguments, out, f"{key}-")
    origin = provenance(suite.plans[0].loaded.folder)
    commit, dirty = origin["mlflow.source.git.commit"], origin["mlflow.source.git.dirty"] == "true"
    night = NightRecord(
        key, now_ms(), commit, dirty, machine.hardware(), {}, against="It did not run to its end."
    )
    prepare_folder(out)
    (folder := out / "nightly" / file_name(suite.name)).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:  # for the whole folder: two suites at once would disturb each other's timings
            stack.enter_context(FileLock(out / "nightly" / ".lock", blocking=False))
        except Timeout:
            raise InputError(f"another night is already running in {out}") from None
        summaries.write_summaries(
            folder, suite.name, night
        )  # or an interruption would leave last night's pass
        other = stack.enter_context(checkout_of(repository(suite), against)) if against else None
        with reaching(out, uri):
            store = open_store(out, uri)
            if store.experiments(experiment_name(suite.name)):
                store.open_experiment(
                    experiment_name(suite.name)
                )  # a deleted one comes back with its baseline
            baseline = read_history(store, suite.name).baseline
        _judge(night, suite, _run_afresh(suite, out, uri), baseline, other, accept)
        summaries.write_summaries(folder, suite.name, night)
        print(summaries.plain(suite.name, night))
        code = 0 if night.accepted else EXIT_CODES[night.verdict]
        if webhook and code in (1, 3):
            summaries.call_webhook(webhook, suite.name, night)
        try:
            with reaching(out, uri):
                store_night(store, suite.name, night, origin, summaries.markdown(suite.name, night))
        except Unreachable as error:
            print(f"error: the night isn't stored, and the baseline is as it was: {error}", file=sys.stderr)
            return code or EXIT_CODES["inconclusive"]
    return code


def _run_afresh(suite: Suite, out: Path, uri: str | None) -> measuring.Measured:
    measured = {}
    for plan in suite.plans:
        with tempfile.TemporaryDirectory(dir=out / "nightly") as cache:
            ending = launch(plan, out, uri, None, cache=Path(cache))
        if ending.code > 128:
            raise SystemExit(ending.code)
        trials = read_known(out, uri, plan.sweep.name).trials
        for benchmark in (benchmark for benchmark in suite.benchmarks if benchmark.plan is plan):
            found = {seed: trials.get(f"{benchmark.configuration}/{seed}") for seed in plan.sweep.seeds}
            done = {
                seed: vars(trial) for seed, trial in found.items() if trial and trial.outcome != "interrupted"
            }
            measured[benchmark.key] = measuring.readings(
                benchmark, done, "" if len(done) == len(found) else "not every seed ran"
            )
    return measured


def _judge(
    night: NightRecord,
    suite: Suite,
    new: measuring.Measured,
    baseline: NightRecord | None,
    other: Checkout | None,
    accept: bool,
) -> None:
    sides = [(Checkout(), new)]
    now = night.commit[:10] + " with uncommitted changes" * night.dirty
    findings: list[Finding] = []
    if other:
        old = measuring.run_seeds(other, suite.benchmarks)
        findings = compare(suite.benchmarks, old, new, [*sides, (other, old)])
        night.against = f"Run in turn with another version: commits {other.commit[:10]}..{now}."
    elif baseline:
        old = {key: Readings(**fields) for key, fields in baseline.cases.items()}
        findings = compare(suite.benchmarks, old, new, sides, baseline.hardware == night.hardware)
        commits = "" if night.commit == "none" else f": commits {baseline.commit[:10]}..{now}"
        day = time.strftime("%Y-%m-%d", time.localtime(baseline.started_ms / 1000))
        night.against = f"Compared with the baseline of {day}{commits}."
    else:
        night.against = "There was no baseline."
    if accept or not (baseline or other):
        print("Running the baseline again, to see whether it repeats", file=sys.stderr)
        measuring.learn_scatter(suite.benchmarks, *sides[0])
        print(f"Timing the baseline, to {LOOKS[1]} samples", file=sys.stderr)
        measuring.take_samples(suite.benchmarks, sides, LOOKS[1])
        failed = [finding for readings in new.values() for finding in failures(readings)]
        findings = [*failed, *(finding for finding in findings if finding not in failed)]
        night.accepted = not failed
    night.verdict = "pass" if night.accepted and not baseline else overall(findings)
    night.findings = [asdict(finding) for finding in findings]
    night.cases = {key: asdict(readings) for key, readings in new.items()}
