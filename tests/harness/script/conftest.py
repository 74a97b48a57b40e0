import itertools
import json
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.sweep.one_trial import trial_of
from harness.trial.launcher import Launcher
from harness.trial.messages import Setting
from harness.trial.reads import Files
from harness.trial.single import job_for
from lab import contents


@pytest.fixture
def trials(lab, monkeypatch, tmp_path):
    """For a task or a command, a function that runs one real trial of it, without Ray."""
    monkeypatch.chdir(lab.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("STARTED_IN_LAB", str(lab.folder))
    numbers = itertools.count()

    def prepare(command=None, task="s.yaml", metrics=("loss",), **params):
        if command:
            sweep = {"command": command, "metrics": dict.fromkeys(metrics, "min"), "params": params}
            Path("s.yaml").write_text(json.dumps(sweep))
        loaded, first = trial_of(task, [])
        launcher = stack.enter_context(Launcher(Setting(loaded.program, lab.folder, 1, False), many=False))

        def run(seed=0, folder=None, timeout=None, **given):
            job, points = job_for(loaded, first | given, seed, lab.out), []
            job = replace(job, folder=lab.out / "work" / (folder or f"trial-{next(numbers)}"), logged=True)
            result = launcher.run(replace(job, timeout=timeout), points.extend)
            return SimpleNamespace(
                **vars(result),
                files=contents(job.files),
                folder=job.files,
                curve=lambda name="loss": [(p.step, p.value) for p in points if p.name == name],
                changed=lambda: Files(result.folders).changed(result.reads, result.folders),
            )

        return run

    with ExitStack() as stack:
        yield prepare
    for name in ("toys", "harness_task"):
        sys.modules.pop(name, None)
