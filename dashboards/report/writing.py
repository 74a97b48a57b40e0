"""`harness report`: write the file, export its figures, and attach it to the experiment."""

import shutil
import sys
import tempfile
from pathlib import Path

from dashboards.data import load
from dashboards.report.page import sweep_context, templates
from harness.records import now_ms
from harness.tracking.reading import Unreachable, reaching
from harness.tracking.store import Run, Store, location

ATTACHED = "harness.report"


def write_report(
    name: str, target: Path, out: Path, uri: str | None, compare: str | None, figures: Path | None
) -> None:
    data, other = load(name, out, uri), load(compare, out, uri) if compare else None
    with tempfile.TemporaryDirectory() as scratch:
        context = sweep_context(data, other, Path(scratch), location(out, uri))
    page = templates.get_template("page.html").render(
        title=data.standings.sweep.name, sweep=context, nights=None
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(page, encoding="utf-8", errors="backslashreplace")
    for charts in context["charts"].values():
        for chart in charts if figures else ():
            chart.export(figures)
    try:
        with reaching(out, uri):
            _attach(data.store, data.standings.sweep.name, target)
    except Unreachable as error:
        print(f"warning: the report isn't attached to the experiment: {error}", file=sys.stderr)


def _attach(store: Store, name: str, report: Path) -> None:
    """An MLflow experiment holds no files, so a run of its own does. It replaces the last one."""
    [experiment] = store.experiments(name)
    run = Run(
        "report", "FINISHED", now_ms(), now_ms(), {}, {"mlflow.runName": "report", ATTACHED: "true"}, []
    )
    with store.transaction(experiment.id), tempfile.TemporaryDirectory() as folder:
        run_id = store.create_run(experiment.id, run, {})
        shutil.copyfile(report, Path(folder) / "report.html")
        store.add_files(run_id, Path(folder))
        store.tag_experiment(experiment.id, ATTACHED, run_id)
        if earlier := experiment.tags.get(ATTACHED):
            store.delete_run(earlier)
