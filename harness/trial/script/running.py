"""Running a command as a trial."""

import shlex
import shutil
import signal
import time
from dataclasses import replace
from difflib import get_close_matches

from harness.records import outcome_of
from harness.task.command import Command
from harness.trial import journal, machine
from harness.trial.inside.mirror import Mirror
from harness.trial.logged import Curves, Logged
from harness.trial.messages import Job, Result, Surroundings
from harness.trial.reporter import Reporter, Stopped
from harness.trial.script import files
from harness.trial.script.child import Child, environment
from harness.trial.script.printed import Printed, Reading


class Readings:
    """A metric that is both printed and logged counts as logged, since printing rounds it.

    Once MLflow is in use, a printed value therefore waits for the next. By then it is clear which it is.
    """

    def __init__(self, command: Command, job: Job, reporter: Reporter) -> None:
        self.curves = Curves(reporter)
        self.logged, self.printed = Logged(job, self.curves), Printed(command.metrics)
        self._waiting: dict[str, Reading] = {}

    def hear(self, chunk: bytes | None) -> None:
        self.logged.catch_up()
        for reading in self.printed.read(chunk) if chunk is not None else ():
            self._release(reading.name)
            self._waiting[reading.name] = reading
            if not self.logged.in_use:
                self._release(reading.name)
        for name in list(self._waiting) if chunk == b"" else ():
            self._release(name)

    def _release(self, name: str) -> None:
        if (reading := self._waiting.pop(name, None)) and name not in self.logged.metrics:
            self.curves.add([reading])

    def lacking(self, name: str) -> str:
        seen = list(dict.fromkeys([*self.curves.finals, *self.printed.names]))
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, seen, n=1))
        return (
            f"the metric {name} never appeared, in a line like {name}=0.31 or in mlflow.log_metric. "
            f"What did: {', '.join(seen)[:600] or 'no name with a number'}.{hint}"
        )


def run_command(
    command: Command, job: Job, surroundings: Surroundings, mirror: Mirror, reporter: Reporter
) -> Result:
    arguments = command.arguments(job.given, job.seed)
    began_ns, readings = time.time_ns(), Readings(command, job, reporter)
    files.before(arguments)
    stopwatch = machine.Stopwatch()
    try:
        with journal.paused():
            child = Child(arguments, environment(job.seed, surroundings.gpu))
    except (OSError, ValueError) as error:
        return Result("failed", error=f"$ {shlex.join(arguments)}\nThe command can't be started: {error}\n")
    try:
        for chunk in child.output():
            readings.hear(chunk)
        result = _ended(child.code, arguments, readings, job, mirror.root)
    except Stopped:
        child.stop()
        result = Result("pruned")
    clocks = stopwatch.read()
    notes = _notes(command, job, surroundings, readings)
    if result.outcome == "finished":
        notes += [readings.lacking(name) for name in command.metrics if name not in result.metrics]
    if not files.is_watched(arguments):
        notes += files.after(mirror, began_ns)
    costs = {"runtime_s": child.seconds} | ({"peak_memory_mb": child.memory_mb} if child.memory_mb else {})
    on_gpu = surroundings.gpu and surroundings.hardware != machine.processor()
    device = f"cuda ({surroundings.hardware})" if on_gpu else "cpu"
    result = replace(result, metrics=result.metrics | costs, clocks=clocks, notes=notes)
    return readings.logged.added_to(replace(result, device=device, hardware=surroundings.hardware))


def _ended(code: int, arguments: list[str], readings: Readings, job: Job, root: str) -> Result:
    metrics = {"runtime_s": 0.0, "peak_memory_mb": 0.0} | readings.curves.finals  # the costs come later
    if code > 0:
        cause = f"The command failed with exit code {code}."
    elif code < 0:
        hint = ", as when memory runs out" if -code == signal.SIGKILL else ""
        cause = f"The command was ended by signal {-code} ({signal.strsignal(-code)}){hint}."
    elif (outcome := outcome_of(metrics, job.objectives)) != "failed":
        return Result(outcome, metrics)
    else:
        cause = f"No result: {readings.lacking(next(n for n in job.objectives if n not in metrics))}"
    output = f"Its output ends:\n{end}" if (end := readings.printed.end(root)) else "It printed nothing.\n"
    return Result("failed", error=f"$ {shlex.join(arguments)[:600]}\n{output}{cause}\n")


def _notes(command: Command, job: Job, surroundings: Surroundings, readings: Readings) -> list[str]:
    repeated = sorted(readings.printed.repeated - readings.logged.metrics)
    notes = [f"a printed line holds {name} more than once, and the first counts" for name in repeated]
    if job.seed and not command.takes_seed:
        notes.append("the command has no {seed}, so its seeds are only repeats, unless it reads HARNESS_SEED")
    if not surroundings.gpu and shutil.which("nvidia-smi"):
        notes.append("the command was given no GPU; `resources: {gpu: 1}` gives each trial one")
    return notes
