"""A sweep's ranking, as every table and report reads it."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.records import ConfigurationRecord, SweepRecord, text
from harness.results.ranking import pareto_front, rank
from harness.task.definition import Metric, declaration, is_cost
from harness.tracking import reading
from harness.tracking.store import describe, open_store
from harness.tracking.tracker import deliver_leftovers


def declared_by(sweep: SweepRecord) -> dict[str, Metric]:
    return {name: Metric(**fields) for name, fields in sweep.metrics.items()}


@dataclass(frozen=True)
class Standings:
    sweep: SweepRecord
    records: list[ConfigurationRecord]  # best first

    @classmethod
    def of(cls, sweep: SweepRecord, records: Iterable[ConfigurationRecord]) -> "Standings":
        ranked = rank(records, sweep.objectives)
        if any(is_cost(name, declared_by(sweep)) for name in sweep.objectives):
            ranked.sort(key=lambda record: (record.setup != sweep.setup, record.setup))  # each among its own
        return cls(sweep, ranked)

    def varying(self) -> list[str]:
        """The swept parameters, and any others in which the configurations differ."""
        names = dict.fromkeys(name for record in self.records for name in record.params)
        first = self.records[0].params if self.records else {}
        differing = [n for n in names if any(r.params.get(n) != first.get(n) for r in self.records)]
        return list(dict.fromkeys([*self.sweep.levels, *differing]))

    def metrics(self) -> list[str]:
        """Those that some configuration has: the objectives, the task's own in their order, then the rest."""
        present = dict.fromkeys(name for record in self.records for name in record.metrics)
        declared = [name for name in self.sweep.metrics if name in present]
        return list(dict.fromkeys([*self.sweep.objectives, *declared, *present]))

    def headline_metrics(self) -> list[str]:
        """The objectives, the task's first few metrics and the run time."""
        declared = [
            name for name in self.metrics() if name in self.sweep.metrics and name != "peak_memory_mb"
        ]
        return list(dict.fromkeys([*self.sweep.objectives, *declared[:3], "runtime_s"]))

    def best(self, metric: str) -> str | None:
        declared = declaration(metric, declared_by(self.sweep))
        return declared.best if declared else None

    def heading(self, metric: str) -> str:
        unit, scale = self.sweep.metrics.get(metric, {}).get("unit"), self.scale(metric)
        factor = "" if scale == 1 else " ×" + f"{scale:g}".replace("e+0", "e")
        return metric + factor + (f" ({unit})" if unit else "")

    def scale(self, metric: str) -> float:
        return float(self.sweep.metrics.get(metric, {}).get("scale", 1))

    def shown(self, record: ConfigurationRecord, metric: str) -> dict[str, float]:
        """A metric's statistics, scaled as its heading says."""
        statistics = record.metrics.get(metric, {}).items()
        return {name: value * (1 if name == "count" else self.scale(metric)) for name, value in statistics}

    def rows(self) -> list[dict[str, Any]]:
        """What `--format json` prints."""
        front = pareto_front(self.records, self.sweep.objectives) if len(self.sweep.objectives) > 1 else None
        return [
            {
                "params": record.params,
                "status": record.outcome,
                "seeds": record.seeds,
                "outcomes": record.outcomes,
                "metrics": record.metrics,
                **({"measured_with": record.setup} if record.setup != self.sweep.setup else {}),
                **({} if record.pruned_at is None else {"pruned_at": record.pruned_at}),
                **({} if front is None else {"pareto": record.key in front}),
            }
            for record in self.records
        ]

    def flat_rows(self) -> list[dict[str, Any]]:
        """One level of columns. A parameter that shares a name with another column is `params.NAME`."""
        metrics = self.metrics()
        taken = {"status", "seeds", *metrics}
        return [
            {
                **{f"params.{name}" if name in taken else name: v for name, v in row["params"].items()},
                **{key: row[key] for key in ("status", "seeds", "pareto") if key in row},
                **{
                    name if statistic == "mean" else f"{name}.{statistic}": value
                    for name in metrics
                    for statistic, value in row["metrics"].get(name, {}).items()
                },
            }
            for row in self.rows()
        ]


def sweep_name(name: str) -> str:
    """People also give what they gave to `harness run`."""
    file = Path(re.sub(r"(?<=\.py):\w+$", "", name))
    if file.suffix.lower() in (".yaml", ".yml", ".json", ".txt", ".py") and file.is_file():
        from harness.sweep.loading import read_document

        given = read_document(name)[0]["name"]
        return str(getattr(given, "text", text(given)))
    return name


def load_standings(name: str, out: Path, uri: str | None, every: bool = False) -> Standings:
    """The sweep as it was last run or, with `every`, all that its experiment holds."""
    deliver_leftovers(out, uri, name := sweep_name(name))
    known = reading.read_known(out, uri, name, trials=False)
    if not known.sweep:
        with reading.reaching(out, uri):
            store = open_store(out, uri)
            if any(experiment.deleted for experiment in store.experiments(name)):
                raise InputError(
                    f"the experiment {name!r} was deleted in MLflow; running the sweep restores it"
                )
            raise InputError(f"{describe(out, uri)}: {unknown('sweep', name, reading.sweep_names(store))}")
    records = [record for record in known.configurations.values() if every or record.plan == known.sweep.plan]
    if others := len(known.configurations) - len(records):
        print(
            f"note: {others} more are from earlier versions of this sweep; --all shows them", file=sys.stderr
        )
    if not known.sweep.complete:
        print("note: this sweep is unfinished, so its ranking may change", file=sys.stderr)
    return Standings.of(known.sweep, records)
