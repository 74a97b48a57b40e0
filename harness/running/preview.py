"""`--dry-run`: what a run would do. It writes nothing, and doesn't start Ray."""

import sys
from pathlib import Path

from harness.records import text
from harness.results.tables import aligned
from harness.search.agenda import Agenda
from harness.search.reuse import Stock, others_for
from harness.sweep.plan import Plan
from harness.tracking.outbox import Batch
from harness.tracking.reading import Unreachable, read_known
from harness.trial.machine import hardware


def preview(plan: Plan, out: Path, uri: str | None, address: str | None, keep: bool, limit: int) -> str:
    sweep = plan.sweep
    try:
        known, others = read_known(out, uri, sweep.name), others_for(plan, out, uri)
    except Unreachable as error:
        print(f"warning: {error}", file=sys.stderr)
        known, others = Batch(), None
    stock = Stock(plan, known, "" if address else hardware(bool(sweep.resources.gpu)), keep, others)
    record, reused, left = stock.sweep({}), 0, plan.trials
    if known.configurations or stock.related():
        agenda = Agenda(plan, record, stock, None)
        reused, left = agenda.reused, agenda.trials_left()
    most = "up to " if sweep.search or sweep.then or sweep.races else ""
    seeds = f"{len(sweep.seeds)} seeds"
    if len(sweep.later_seeds) != len(sweep.seeds):
        seeds += f", and {len(sweep.later_seeds)} in `then`"
    goals = ", ".join(f"{name} ({best})" for name, best in record.objectives.items())
    lines = [
        f"{sweep.name}: {most}{plan.size} configurations × {seeds} = {plan.trials} trials",
        f"{reused} done already, {most}{left} to run",
        *(f"note: {note}" for note in plan.notes()),
        *stock.notes(),
        f"task: {plan.loaded.reference}",
        f"objective: {goals}",
    ]
    if conditions := [name for name in plan.conditions if name in plan.swept]:
        lines.append(f"conditions: {', '.join(conditions)}")
    if sweep.pool:
        lines.append(f"pooled over: {', '.join(sweep.pool)}")
    if sweep.params:
        lines.append("params: " + " ".join(f"{name}={text(value)}" for name, value in sweep.params.items()))
    if sweep.search:
        lines.append(f"search ({sweep.sampler}, up to {sweep.proposals} for each grid cell):")
        lines += [
            f"  {name}: {text(axis.model_dump(exclude_defaults=True))}" for name, axis in sweep.search.items()
        ]
    if sweep.races:
        lines.append("race: a configuration gets another seed only while it may still win")
    if sweep.asha:
        lines.append(f"prune: first at step {sweep.asha.grace}, keeping 1 in {sweep.asha.reduction}")
    if sweep.then:
        lines.append(f"then: {text(sweep.then.model_dump(exclude_defaults=True))}")
    if axes := list(dict.fromkeys(name for grid in sweep.grid for name in grid)):
        rows = [[text(cell.given.get(name, "")) for name in axes] for cell in plan.cells[:limit]]
        lines += ["", aligned([axes, *rows])]
        if len(plan.cells) > limit:
            lines.append(f"... and {len(plan.cells) - limit} more")
    return "\n".join(lines)
