"""`harness report`: write the file, export its figures, and attach it to the experiment."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from dashboards.address import ui_address
from dashboards.report.page import render_page, sweep_context
from dashboards.report.trends import nights_context
from harness.nightly.history import read_history
from harness.nightly.suite import experiment_name
from harness.records import now_ms
from harness.results.overview import Results
from harness.task.identity import digest
from harness.tracking.reading import Unreachable, reaching, sweep_names
from harness.tracking.store import Run, Store, Unusable, open_store

ATTACHED = "harness.report"


def write_report(
    names: Sequence[str],
    target: Path,
    out: Path,
    uri: str | None,
    compare: str | None = None,
    figures: Path | None = None,
    by: Sequence[str] = (),
    every: bool = False,
) -> None:
    """A single name can be a sweep, a nightly suite, or both. The first one's experiment gets the file."""
    name = names[0]
    sweep = nights = None
    with reaching(out, uri):
        store = open_store(out, uri)
        history, is_sweep = read_history(store, name), name in sweep_names(store)
    if history.nights and len(names) == 1:
        nights = nights_context(name, history)
    if is_sweep or not nights:
        results = Results.read(names, out, uri, every, by)
        results.warn()
        other = Results.read([compare], out, uri, by=by) if compare else None
        sweep = sweep_context(results, other)
    page = render_page(" and ".join(names), ui_address(out, uri), sweep, nights)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(page, encoding="utf-8", errors="backslashreplace")
    if figures:
        for context in filter(None, [sweep, nights]):
            for chart in chain(*context["charts"].values()):
                chart.export(figures)
    try:
        with reaching(out, uri):
            _attach(store, name if sweep else experiment_name(name), names[1:], target)
    except (Unreachable, Unusable) as error:
        print(f"warning: the report isn't attached to the experiment: {error}", file=sys.stderr)


def _attach(store: Store, name: str, others: Sequence[str], report: Path) -> None:
    """An MLflow experiment holds no files, so a run of its own does. It replaces the last of these sweeps."""
    store.follow_move()
    [experiment] = store.experiments(name)
    title = f"report with {', '.join(others)}"[:250] if others else "report"
    key = f"{ATTACHED}.{digest(others)[:12]}" if others else ATTACHED
    run = Run(title, "FINISHED", now_ms(), now_ms(), {}, {"mlflow.runName": title, ATTACHED: "true"}, [])
    with store.transaction(experiment.id), tempfile.TemporaryDirectory() as scratch:
        run_id = store.create_run(experiment.id, run, {})
        (folder := Path(scratch) / "files").mkdir()
        shutil.copyfile(report, folder / "report.html")
        store.add_files(run_id, folder)
        store.tag_experiment(experiment.id, key, run_id)
        if earlier := experiment.tags.get(key):
            store.delete_run(earlier)
