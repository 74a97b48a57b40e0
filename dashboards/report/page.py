"""Putting the report of one sweep or several together."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dashboards.data import ContestData
from dashboards.report import parameter_charts, ranking_charts, trial_charts
from dashboards.report.case_browser import Allowance, cases_of
from dashboards.report.comparison import between, each_pair
from dashboards.report.failures import failures
from dashboards.report.origins import origin, replay, run_link
from dashboards.report.plotting import Chart
from dashboards.tables.layout import arrange, is_one_ranking, stored_layout
from harness.records import text
from harness.results import summary
from harness.results.cells import Table
from harness.results.contests import Contest
from harness.results.overview import Results
from harness.results.pairs import gap_text
from harness.results.ranking_table import ranking_table, rows_of
from harness.results.tables import number
from harness.sweep.schema import Layout

# What a page's rankings share, so that it stays quick to make and to open.
MOST_CHARTS = 40
PICTURE_BYTES = 2_500_000  # for the cases, and as much again for the galleries
MOST_PAPER_ROWS = 100  # where no layout was asked for
ROWS = 100  # of a table, until the reader asks for all

templates = Environment(
    loader=PackageLoader("dashboards.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(number=number, text=text)


def render_page(title: str, address: str, sweep: Any, nights: Any) -> str:
    """`address` is the MLflow UI's. No script runs in the page but its own."""
    script = files("dashboards.report").joinpath("templates/page.js").read_text("utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    fixed = {"script": script, "script_hash": script_hash, "rows": ROWS, "address": address}
    return templates.get_template("page.html").render(title=title, sweep=sweep, nights=nights, **fixed)


def sweep_context(results: Results, other: Results | None) -> dict[str, Any]:
    allowances = Allowance(PICTURE_BYTES), Allowance(PICTURE_BYTES)
    sections = [
        _section(ContestData(results, contest), place, *allowances)
        for place, contest in enumerate(results.contests)
    ]
    overall = list(islice(ranking_charts.across_conditions(results), parameter_charts.MOST_CHARTS))
    own = [chart for section in sections for charts in section["charts"].values() for chart in charts]
    return {
        "tasks": list(dict.fromkeys(sweep.record.task for sweep in results.sweeps)),
        "configurations": len(results.entries),
        "trials": sum(len(sweep.trials_of(r)) for sweep in results.sweeps for r in sweep.configurations),
        "goals": _goals(results),
        "notes": results.notes,
        "winners": len(sections) > 1 and summary.winners(results),
        "failures": failures(results),
        "mean_ranks": summary.mean_ranks(results),
        "paper": _paper(results),
        "other": other and {"name": other.name, "table": between(results, other)},
        "sections": sections,
        "overall": overall,
        "charts": {"all": overall + own},
        "origins": {sweep.name: origin(results, sweep) for sweep in results.sweeps},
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


def _section(data: ContestData, place: int, for_cases: Allowance, for_galleries: Allowance) -> dict[str, Any]:
    contest, count = data.contest, len(data.results.contests)
    share = MOST_CHARTS // count + (place < MOST_CHARTS % count)
    suffix = f"-{place + 1}-{contest.title}" if count > 1 else ""
    charts: dict[str, list[Chart]] = {"leaders": [], "parameters": [], "trials": []}
    for part, chart in islice(_charts(data), share):
        charts[part].append(replace(chart, name=chart.name + suffix))
    own = Allowance(for_cases.bytes // (count - place))  # what it leaves goes to the later ones
    for_cases.bytes -= own.bytes
    cases = cases_of(data, own)
    for_cases.bytes += own.bytes
    return {
        "title": contest.title,
        "goal": data.heading(),
        "headline": summary.headline(data.results, contest),
        "ranking": _ranking(data.results, contest),
        "pairs": each_pair(data),
        "cases": cases,
        "pooled": contest.entries[0].pooled,
        "charts": charts,
        "gallery": list(trial_charts.gallery(data, for_galleries)),
        "cut": sum(map(len, charts.values())) == share or for_galleries.bytes <= 0,
        "winner": contest.winner and contest.winner.record,
        "replay": contest.winner and replay(contest.winner, contest.objective),
    }


def _charts(data: ContestData) -> Iterator[tuple[str, Chart]]:
    """With the part of the page that each is for, and the most telling first."""
    top = [ranking_charts.leaders, ranking_charts.fronts]
    for make in reversed(top) if data.contest.front else top:
        yield from (("leaders", chart) for chart in make(data))
    curves = (("trials", chart) for chart in trial_charts.curves(data))
    yield from islice(curves, 1)
    for make in (parameter_charts.effects, parameter_charts.heat_maps, parameter_charts.importance):
        yield from (("parameters", chart) for chart in make(data))
    yield from (("trials", chart) for chart in trial_charts.histograms(data))
    yield from curves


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
    table = ranking_table(
        results, rows_of([contest]), others or [goal], extra=extra, titled=bool(contest.title)
    )
    for entry, row in zip(entries[:ROWS], table.rows, strict=False):
        row[0].link = run_link(entry)
    return table
