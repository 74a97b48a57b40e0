"""One trial, in the fresh process that is there for it alone."""

import importlib
import os
import traceback
from collections.abc import Mapping
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness.errors import InputError, brief
from harness.records import Read, outcome_of
from harness.task.definition import Params, Task
from harness.task.parameters import qualified_values, resolve
from harness.task.plugin_loading import package_folders, plugin_files
from harness.trial import journal, machine, process, reads, relative_writes
from harness.trial.context import Context, Scope, as_metric, clear_unless_resumable
from harness.trial.imports import TrialLoader
from harness.trial.inside import watching
from harness.trial.logged import Curves, Logged
from harness.trial.messages import Clocks, Job, Result, Setting, Surroundings
from harness.trial.reporter import Reporter, Stopped
from harness.trial.script.running import run_command

# MLflow reads these when it is imported, which the warm process may do.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")


def execute(setting: Setting, job: Job, channel: Connection) -> Result:
    """The task's exception is a result."""
    program, command = setting.program, setting.program.command
    threads = setting.threads or _default_threads()
    project = command.folder if command else setting.cwd
    folders = [str(program.root), str(setting.cwd)]
    # A stage that read one of a trial's own files holds only for trials that have the same file.
    moving = [*folders, f"{job.folder.resolve()}/mirror"]
    surroundings = Surroundings(job.cache, setting.gpu, threads, machine.hardware(setting.gpu), moving)
    reporter = Reporter(job, channel)
    covered: list[Path | str] = [] if command else [*job.inputs, *program.sources.loaded]  # by its identity

    def read_so_far() -> list[Read]:
        return reads.summarise(journal.entries(), covered)

    scope = Scope(job.seed, job.files, job.checkpoint if job.checkpoints else None, reporter, read_so_far)
    try:
        _prepare_files(job, scope, surroundings)
        mirror = relative_writes.enter(job, project, program.snapshot.texts if command else {})
        if command:
            journal.note("made", job.files)
            result = run_command(command, job, surroundings, mirror, reporter)
        else:
            _seed(0)  # what a module draws at its top level is the same in every trial
            logged = Logged(job, Curves(reporter))
            task: Task = getattr(importlib.import_module(program.module), program.name)
            params = resolve(task, job.given)
            covered += plugin_files(params)
            watching.Process.packages = package_folders(setting.program.module, params)
            result = logged.added_to(_run(task, params, job, surroundings, scope, logged))
    except BaseException as raised:
        result = Result("failed", error=_described(raised))
    reporter.finish()
    if reporter.stopped and result.outcome != "failed":  # even if the task swallowed the exception
        result = replace(result, outcome="pruned")
    error = result.error.replace(moving[-1], "")  # so that it names the user's files, alike in every trial
    with journal.paused():
        return replace(result, error=error, threads=threads, reads=read_so_far(), folders=folders)


def _described(error: BaseException) -> str:
    return f"error: {error}\n" if isinstance(error, InputError) else traceback.format_exc()


def _default_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() else machine.usable_cores()


def _prepare_files(job: Job, scope: Scope, surroundings: Surroundings) -> None:
    relative_writes.collect(job)  # of an attempt whose supervisor was killed
    os.environ.pop("MLFLOW_RUN_ID", None)
    clear_unless_resumable(scope, surroundings)
    job.files.mkdir(parents=True, exist_ok=True)
    if job.logged:  # by descriptor, so that compiled code and child processes are heard too
        if (log := job.files / "output.log").is_symlink():
            log.unlink()
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)


def _run(
    task: Task, params: Params, job: Job, surroundings: Surroundings, scope: Scope, logged: Logged
) -> Result:
    journal.note_named(qualified_values(params).values())
    device = process.start_device(surroundings.gpu)
    _seed(job.seed)
    ctx, stopwatch = Context(surroundings, scope), machine.Stopwatch()
    returned: Any = {}
    result = Result("finished", device=device)
    try:
        returned = task(params, ctx)
        logged.catch_up()
    except Stopped:
        result = replace(result, outcome="pruned")
    except BaseException as error:
        result = replace(result, outcome="failed", error=_described(error))
    result = _measured(result, ctx, stopwatch.read())
    return (
        _with_returned(result, returned, logged.curves.finals, job)
        if result.outcome == "finished"
        else result
    )


def _seed(seed: int) -> None:
    process.seed_everything(seed)
    TrialLoader.on_torch = lambda: process.seed_torch(seed)


def _measured(result: Result, ctx: Context, clocks: Clocks) -> Result:
    try:
        metrics = {"runtime_s": ctx.clock(), **ctx._meter.peaks()}
    except RuntimeError:  # after an error on the GPU, every later call to it fails too
        return replace(result, outcome="failed", error=result.error or traceback.format_exc())
    hardware = ctx._speed[1] if ctx._speed else "several kinds of hardware"
    return replace(result, metrics=metrics, hardware=hardware, clocks=clocks)


def _with_returned(result: Result, returned: object, logged: Mapping[str, float], job: Job) -> Result:
    """Only an objective has to be a number. What else can't be a metric is kept as text."""
    if not isinstance(returned, Mapping):
        error = f"TypeError: a task must return a dict of metrics, got {type(returned).__name__}\n"
        return replace(result, outcome="failed", error=error)
    metrics, others = dict(logged), {}
    for name, value in returned.items():
        try:
            metrics[name] = as_metric(name, value)
        except (TypeError, ValueError, RuntimeError, OverflowError):
            others[name] = value
    metrics |= result.metrics
    notes = [f"the returned {brief(name)} can't be a metric, so it is in returned.txt" for name in others]
    if others:
        (job.files / "returned.txt").unlink(missing_ok=True)
        lines = "".join(f"{name}: {value!r}\n" for name, value in others.items())
        (job.files / "returned.txt").write_text(lines, "utf-8", "backslashreplace")
    if (outcome := outcome_of(metrics, job.objectives)) == "failed":
        wanted = ", ".join(job.objectives)
        error = f"ValueError: a task must return {wanted} as a real number; got {brief(dict(returned))}\n"
        return replace(result, outcome=outcome, metrics=metrics, error=error)
    return replace(result, outcome=outcome, metrics=metrics, notes=notes)
