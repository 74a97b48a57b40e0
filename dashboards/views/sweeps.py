"""A sweep's views: those of each ranking, and those of all its trials."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from dashboards.data import ContestData
from dashboards.views import states
from dashboards.views.annotating import COLOUR, Annotator, colour, storable
from dashboards.views.rankings import RankingViews
from dashboards.views.states import LOADED, View, column, counted
from harness.results.casualties import casualties
from harness.results.overview import Results
from harness.results.stored import StoredSweep

MOST_RANKINGS = 24  # of one sweep, that get views
CAUSE = "harness.cause"


def sweep_views(results: Results, annotator: Annotator) -> list[View]:
    [sweep] = results.sweeps
    run_ids = sweep.configuration_runs
    found = []
    for place, contest in enumerate(results.contests[:MOST_RANKINGS], 1):
        suffix = f"-{place}" if place > 1 else ""
        for view in RankingViews(ContestData(results, contest), annotator, run_ids).views():
            found.append(replace(view, key=view.key + suffix, title=contest.title))
    found += _failures(results, annotator)
    found.append(_live(list(sweep.record.objectives)))
    return [*found, _nodes(sweep, annotator)]


def _failures(results: Results, annotator: Annotator) -> Iterator[View]:
    lost = [casualty for casualty in casualties(results) if casualty.trial.run_id]
    if not lost:
        return
    for casualty in lost[:LOADED]:
        annotator.tag(casualty.trial.run_id, {CAUSE: storable(casualty.cause) or "-"})
    columns = [column("tags", name) for name in ("harness.outcome", CAUSE, "harness.host")]
    purpose = counted("Trials that didn't finish", min(LOADED, len(lost)), len(lost), "gravest")
    runs = [casualty.trial.run_id for casualty in lost[:LOADED]]
    yield View("failures", purpose, runs, states.table(columns, {columns[1]: 520}))


def _live(objectives: Sequence[str]) -> View:
    """The one view that the UI fills by itself, in no order of merit."""
    running = {
        "searchFilter": "attributes.status = 'RUNNING' and tags.`harness.level` = 'trial'",
        "orderByKey": column(
            "tags", "harness.label"
        ),  # in the order of time, it would fold them into parents
        "orderByAsc": True,
    }
    cards = [states.lines([name]) for name in objectives]
    return View("live", "Trials running now", [], running | states.charts("Each trial's own curve", cards))


def _nodes(sweep: StoredSweep, annotator: Annotator) -> View:
    nodes = defaultdict(list)
    for configuration in sweep.configurations:
        for trial, _ in sweep.trials_of(configuration):
            if trial.outcome == "finished":
                nodes[trial.host, trial.node].append(trial.metrics)
    runs, measured = [], ("runtime_s", "peak_memory_mb")
    for place, ((host, node), trials) in enumerate(sorted(nodes.items())[:LOADED]):
        run_id, run = annotator.summary(storable(f"node {host} {node}"))
        name = storable(f"{host} {node[:6]}: {len(trials)} trials".strip())
        values = {metric: [found[metric] for found in trials if metric in found] for metric in measured}
        run = replace(run, name=name, tags={**run.tags, COLOUR: colour(place)})
        annotator.show(run_id, run, {metric: fmean(found) for metric, found in values.items() if found})
        runs.append(run_id)
    purpose = counted("Run time by node", len(runs), len(nodes), "first")
    cards = list(map(states.bars, measured))
    return View("nodes", purpose, runs, states.charts("Mean over each node's finished trials", cards))
