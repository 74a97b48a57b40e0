"""The views of a suite's nights."""

from dashboards.nights import Trend, commits, trends
from dashboards.views import states
from dashboards.views.annotating import COLOUR, Annotator, storable
from dashboards.views.states import LOADED, View, column, counted, legal
from harness.nightly.history import History
from harness.nightly.summaries import findings_of
from harness.records import NightRecord
from harness.tracking.store import Run

COLOURS = {"pass": "#0072b2", "improved": "#009e73", "inconclusive": "#999999"}
FAILING = "#d55e00"
COMMITS, CHANGES = "harness.commits", "harness.changes"


def night_views(history: History, annotator: Annotator) -> list[View]:
    nights = list(history.nights.values())
    series = trends(nights)[: states.MOST_CHARTS]
    latest = list(enumerate(history.nights))[::-1][:LOADED]
    for place, run_id in latest:
        night = nights[place]
        tags = {
            COMMITS: commits(nights, place),
            CHANGES: storable(_changes(night), 1000),
            COLOUR: COLOURS.get(night.verdict, FAILING),
        }
        status = "FINISHED" if night.verdict in ("pass", "improved") else "FAILED"
        name = f"{place + 1}: {night.verdict} · {night.key}"
        values = {"night": place + 1.0} | {_key(trend): trend.values[place] for trend in series}
        annotator.show(
            run_id, Run(name, status, night.started_ms, annotator.ended_ms(run_id), {}, tags, []), values
        )
    runs = [run_id for _, run_id in latest]
    columns = [column("tags", name) for name in ("harness.verdict", COMMITS, CHANGES, "harness.baseline")]
    table = states.table(columns, {columns[1]: 220, columns[2]: 520})
    purpose = counted("Metrics over the nights", len(runs), len(nights), "latest")
    charts = states.charts(purpose, [states.scatter("night", _key(trend)) for trend in series])
    return [
        View("nights", counted("The nights", len(runs), len(nights), "latest"), runs, table),
        View("trends", purpose, runs, charts),
    ]


def _key(trend: Trend) -> str:
    return f"{trend.name} of {legal(trend.label)} {trend.key[:4]}"[:250]


def _changes(night: NightRecord) -> str:
    notable = [f for f in findings_of(night) if f.verdict in ("broken", "regressed", "improved")]
    return "; ".join(f"{f.metric} of {f.case} {f.verdict} {f.size()}".strip() for f in notable) or "-"
