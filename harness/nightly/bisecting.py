"""Finding the commit that brought a regression, with `git bisect` in a clone of its own."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace

from harness.errors import InputError
from harness.nightly import measuring
from harness.nightly.checkouts import Checkout, checkout_of, commit_of, repository
from harness.nightly.comparing import compare
from harness.nightly.findings import Finding, overall
from harness.nightly.suite import Benchmark, Suite
from harness.tracking.provenance import git


def bisect(suite: Suite, good: str, bad: str) -> tuple[int, str]:
    """The exit code and what to print. Each commit is run in turn with `good`."""
    root = repository(suite)
    with checkout_of(root, good) as sound, checkout_of(root, bad) as moving:
        assert moving.copy
        if (
            sound.commit == moving.commit
            or git(root, "merge-base", sound.commit, moving.commit) != sound.commit
        ):
            raise InputError(f"the good commit must come before the bad one, got {good} and {bad}")
        reference = measuring.run_seeds(sound, suite.benchmarks)

        def judge(benchmarks: Sequence[Benchmark], timed: bool) -> list[Finding]:
            old = {key: replace(side, samples=[]) for key, side in reference.items()}  # its reruns are shared
            new = measuring.run_seeds(moving, benchmarks)
            return compare(benchmarks, old, new, [(moving, new), (sound, old)], timed=timed)

        found = judge(suite.benchmarks, timed=True)
        symptoms = [finding for finding in found if finding.verdict == overall(found)]
        if overall(found) not in ("regressed", "broken"):
            return (
                4,
                f"{bad} shows no regression against {good} ({overall(found)}), so there is nothing to find.",
            )
        # Only what shows the symptom runs from here on, and it is timed only if the symptom is a cost.
        symptom = min(symptoms, key=lambda finding: (finding.unit == "%", -abs(finding.change)))
        benchmarks = [benchmark for benchmark in suite.benchmarks if benchmark.label == symptom.case]
        print(
            f"Looking for: {symptom.case} {symptom.metric} {symptom.size()} {symptom.note}", file=sys.stderr
        )
        said = _step(moving, "start", moving.commit, sound.commit)
        while not re.search(r"is the first '?bad|only 'skip'ped", said):
            findings = judge(benchmarks, timed=symptom.unit == "%")
            mark = _mark(symptom, findings)
            print(f"{commit_of(moving.copy, 'HEAD')[:10]} {mark}", file=sys.stderr)
            said = _step(moving, mark)
        return (0 if "is the first" in said else 4), said.strip()


def _mark(symptom: Finding, findings: Sequence[Finding]) -> str:
    """A commit that is broken in some other way tells nothing."""
    verdict = overall(finding for finding in findings if finding.metric in (symptom.metric, ""))
    if verdict == symptom.verdict:
        return "bad"
    return "skip" if verdict in ("broken", "inconclusive") else "good"


def _step(checkout: Checkout, *arguments: str) -> str:
    command = ["git", "-C", str(checkout.copy), "bisect", *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | {"LC_ALL": "C"}
    )
    if done.returncode and "only 'skip'ped" not in done.stdout:
        raise InputError(f"git bisect stopped: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout
