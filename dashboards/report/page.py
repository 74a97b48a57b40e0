"""Putting the report of one sweep or several together."""

import shlex
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dashboards.data import ContestData
from dashboards.report import parameter_charts, ranking_charts, trial_charts
from dashboards.report.comparison import between, each_pair
from dashboards.report.plotting import Chart
from dashboards.tables.layout import arrange, is_one_ranking, stored_layout
from harness.records import text
from harness.results import summary
from harness.results.cells import Table
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.pairs import gap_text
from harness.results.ranking_table import ranking_table, rows_of
from harness.results.stored import StoredSweep
from harness.results.tables import number
from harness.sweep.schema import Layout

MOST_TRACEBACKS = 20
MOST_CHARTED = 12  # contests; the others have their tables alone
MOST_PAPER_ROWS = 100  # where no layout was asked for

templates = Environment(
    loader=PackageLoader("dashboards.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(number=number, text=text)


def sweep_context(results: Results, other: Results | None, location: list[str]) -> dict[str, Any]:
    several = len(results.contests) > 1
    sections = [
        _section(ContestData(results, contest), place, location)
        for place, contest in enumerate(results.contests, 1)
    ]
    overall = list(islice(ranking_charts.across_conditions(results), parameter_charts.MOST_CHARTS))
    own = [chart for section in sections for charts in section["charts"].values() for chart in charts]
    return {
        "tasks": list(dict.fromkeys(sweep.record.task for sweep in results.sweeps)),
        "configurations": len(results.entries),
        "trials": sum(len(entry.trials) for entry in results.entries),
        "goals": _goals(results),
        "notes": results.notes,
        "winners": several and summary.winners(results),
        "mean_ranks": summary.mean_ranks(results),
        "paper": _paper(results),
        "other": other and {"name": other.name, "table": between(results, other)},
        "sections": sections,
        "uncharted": max(0, len(sections) - MOST_CHARTED),
        "overall": overall,
        "charts": {"all": overall + own},
        **_casualties(results),
        "origins": {sweep.name: _origin(results, sweep) for sweep in results.sweeps},
    }


def _goals(results: Results) -> list[str]:
    goals = {name: best for contest in results.contests for name, best in contest.objectives.items()}
    words = {"min": "lower", "max": "higher"}
    return [f"{words[best]} {results.metrics.heading(name)} is better" for name, best in goals.items()]


def _paper(results: Results) -> Table | None:
    layout = Layout.model_validate(stored_layout(results))
    if is_one_ranking(results) and not (layout.rows or layout.columns):
        return None
    if not stored_layout(results) and sum(map(len, results.reported.values())) > MOST_PAPER_ROWS:
        return None
    return arrange(results, layout)


def _section(data: ContestData, place: int, location: list[str]) -> dict[str, Any]:
    contest, winner = data.contest, data.contest.winner
    charted = place <= MOST_CHARTED
    suffix = f"-{place}-{contest.title}" if len(data.results.contests) > 1 else ""
    makers = {
        "leaders": [ranking_charts.leaders],
        "parameters": [
            parameter_charts.effects,
            parameter_charts.heat_maps,
            parameter_charts.importance,
            ranking_charts.fronts,
        ],
        "trials": [trial_charts.curves, trial_charts.histograms],
    }
    charts: dict[str, list[Chart]] = {part: [] for part in makers}
    for part in makers if charted else ():
        made = [chart for make in makers[part] for chart in make(data)]
        charts[part] = [replace(chart, name=chart.name + suffix) for chart in made]
    run_id = winner and _first_run(winner)
    return {
        "title": contest.title,
        "goal": data.heading(),
        "headline": summary.headline(data.results, contest),
        "ranking": _ranking(data.results, contest),
        "pairs": each_pair(data),
        "pooled": contest.entries[0].pooled,
        "charts": charts,
        "gallery": trial_charts.gallery(data) if charted else [],
        "winner": winner and winner.record,
        "replay": run_id and shlex.join(["harness", "once", "--from", run_id, *location]),
    }


def _ranking(results: Results, contest: Contest) -> Table:
    """With intervals for the first objective, in place of its standard deviation."""
    entries, goal, gaps = contest.entries, contest.objective, contest.judgement.gaps
    scores = [summary.score(results, contest, entry) if entry.finished else "" for entry in entries]
    extra = [(f"{results.metrics.heading(goal)} [95% interval]", scores)]
    if any(gap.testable for gap in gaps.values()):
        scale = results.metrics.scale(goal)
        extra.append(("verdict", [contest.verdict(entry) or "" for entry in entries]))
        extra.append(("minus the best's", [gap_text(gaps[e], scale) if e in gaps else "" for e in entries]))
    others = [name for name in results.metrics.headline if name != goal]
    return ranking_table(
        results, rows_of([contest]), others or [goal], extra=extra, titled=bool(contest.title)
    )


def _first_run(entry: Entry) -> str | None:
    return next((trial.run_id for trial in entry.trials if trial.run_id), None)


def _origin(results: Results, sweep: StoredSweep) -> dict[str, str]:
    """The tags of its first-listed trial, which know the device too."""
    runs = (_first_run(entry) for entry in results.entries if entry.sweep is sweep and entry.finished)
    run_id = next(filter(None, runs), None)
    return (run_id and sweep.store.run_tags(run_id)) or sweep.record.provenance


def _casualties(results: Results) -> dict[str, Any]:
    """Every trial that didn't finish. Those that failed alike share one traceback."""
    rows, tracebacks = [], defaultdict(list)
    for sweep in results.sweeps:
        for record in sweep.configurations:
            label = record.label if len(results.sweeps) == 1 else f"{sweep.name}: {record.label}"
            for trial, _ in sweep.trials_of(record):
                if trial.outcome == "finished":
                    continue
                last_line = trial.error.strip().rpartition("\n")[2][:200]
                detail = f"at step {trial.rungs[-1][0]}" if trial.stopped else last_line
                rows.append([label, str(trial.seed), trial.outcome, detail])
                if trial.error:
                    tracebacks[trial.error].append(f"{label} seed={trial.seed}")
    return {"casualties": rows, "tracebacks": list(tracebacks.items())[:MOST_TRACEBACKS]}
