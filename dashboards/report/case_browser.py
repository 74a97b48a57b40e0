"""Each case's score for the leading configurations, with the pictures that their trials saved of it."""

from contextlib import ExitStack
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from dashboards.data import ContestData, case_pictures
from dashboards.report.plotting import png_uri

MOST_METHODS = 6
MOST_PICTURES = 3  # of one case and method


@dataclass
class Allowance:
    """How much more of the page the pictures may take."""

    bytes: int


def cases_of(data: ContestData, allowance: Allowance) -> dict[str, Any] | None:
    """The cases in which the leaders differ most get their pictures first."""
    leaders = data.contest.finished[:MOST_METHODS]
    scores = {entry: entry.scores(data.objective, with_cases=True) for entry in leaders}
    cases = scores[leaders[0]].cases if leaders else []
    if not cases:
        return None
    leaders = [entry for entry in leaders if scores[entry].cases == cases]
    rows: list[dict[str, Any]] = []
    for case in cases:
        means = [fmean(scores[e].by_case[seed][case] for seed in scores[e].by_seed) for e in leaders]
        name = case[0].removeprefix("'")  # which keeps a spreadsheet from running it
        rows.append({"name": name, "scores": [mean * data.scale() for mean in means], "pictures": []})
    with ExitStack() as stack:
        folders = [stack.enter_context(e.sweep.files(data.trials(e)[0])) for e in leaders]
        for row in sorted(rows, key=lambda row: min(row["scores"]) - max(row["scores"])):
            files = [list(case_pictures(folder, row["name"]))[:MOST_PICTURES] for folder in folders]
            size = sum(file.stat().st_size for found in files for file in found) * 4 // 3
            if 0 < size <= allowance.bytes:
                allowance.bytes -= size
                row["pictures"] = [{f.stem: png_uri(f.read_bytes()) for f in found} for found in files]
    return {"goal": data.heading(), "methods": [data.numbered(entry) for entry in leaders], "rows": rows}
