"""Putting a sweep's report together."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dashboards.data import SweepData
from dashboards.report import parameter_charts, trial_charts
from dashboards.report.comparison import UNCLEAR, against_winner, between, with_interval
from dashboards.report.plotting import Chart
from dashboards.tables.layout import arrange
from harness.records import text
from harness.results.intervals import Estimate
from harness.results.tables import number, parameter_column, status, with_spread
from harness.sweep.schema import Layout

MOST_TRACEBACKS = 20

templates = Environment(
    loader=PackageLoader("dashboards.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(number=number, text=text)


def charts_of(data: SweepData, scratch: Path) -> dict[str, list[Chart]]:
    by_parameter = (
        parameter_charts.effects,
        parameter_charts.heat_maps,
        parameter_charts.importance,
        parameter_charts.fronts,
    )
    return {
        "leaders": list(parameter_charts.leaders(data)),
        "parameters": [chart for make in by_parameter for chart in make(data)],
        "trials": [*trial_charts.curves(data), *trial_charts.histograms(data, scratch)],
    }


def sweep_context(
    data: SweepData, other: SweepData | None, scratch: Path, location: list[str]
) -> dict[str, Any]:
    standings, sweep = data.standings, data.standings.sweep
    differences = against_winner(data)
    winner = data.finished[0] if data.finished else None
    best_run = next(iter(data.runs[winner.key]), None) if winner else None
    return {
        "sweep": sweep,
        "goal": standings.heading(data.objective),
        "best": sweep.objectives[data.objective],
        "winner": winner,
        "score": winner and with_spread(standings.shown(winner, data.objective), winner.seeds),
        "rivals": len(differences),
        "unclear": sum(difference.verdict.startswith(UNCLEAR) for difference in differences.values()),
        "records": len(standings.records),
        "trials": len(data.trials),
        "ranking": _ranking(data, differences),
        "paper": sweep.table and arrange(standings, Layout.model_validate(sweep.table)),
        "other": other and {"name": other.standings.sweep.name, "rows": between(data, other)},
        "charts": charts_of(data, scratch),
        "gallery": trial_charts.gallery(data, scratch),
        **_casualties(data),
        "origin": (best_run and data.store.run_tags(best_run)) or sweep.provenance,
        "replay": best_run and shlex.join(["harness", "once", "--from", best_run, *location]),
    }


def _ranking(data: SweepData, differences: dict[str, Any]) -> list[list[str]]:
    standings, records = data.standings, data.standings.records
    others = [name for name in standings.headline_metrics() if name != data.objective]
    scores = [
        list(data.by_seed(r, data.objective).values()) if r.outcome == "finished" else [] for r in records
    ]
    columns = [
        ["#", *(str(place) if r.outcome == "finished" else "" for place, r in enumerate(records, 1))],
        *([name, *parameter_column(records, name)] for name in standings.varying()),
        [
            f"{standings.heading(data.objective)} [95% interval]",
            *(with_interval(Estimate.of(s) if s else None) for s in scores),
        ],
        ["minus the winner's", *(differences[r.key].text if r.key in differences else "" for r in records)],
        [
            "verdict",
            *(
                differences[r.key].verdict
                if r.key in differences
                else "winner"
                if r.outcome == "finished"
                else status(r)
                for r in records
            ),
        ],
        *(
            [
                standings.heading(name),
                *(
                    with_spread(standings.shown(r, name), 1) if r.outcome == "finished" else ""
                    for r in records
                ),
            ]
            for name in others
        ),
        ["seeds", *(str(record.seeds) for record in records)],
    ]
    return list(map(list, zip(*columns, strict=True)))


def _casualties(data: SweepData) -> dict[str, Any]:
    """Every trial that didn't finish. Those that failed alike share one traceback."""
    rows, tracebacks = [], defaultdict(list)
    for record in data.standings.records:
        for trial in data.runs[record.key].values():
            if trial.outcome != "finished":
                detail = trial.error.strip().rpartition("\n")[2][:200]
                if trial.stopped:
                    detail = f"at step {trial.rungs[-1][0]}"
                rows.append([record.label, str(trial.seed), trial.outcome, detail])
                if trial.error:
                    tracebacks[trial.error].append(f"{record.label} seed={trial.seed}")
    return {"casualties": rows, "tracebacks": list(tracebacks.items())[:MOST_TRACEBACKS]}
