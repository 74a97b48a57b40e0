"""The metrics that some sweeps have recorded, and how each is shown."""

from collections.abc import Sequence

from harness.records import ConfigurationRecord
from harness.results.stored import StoredSweep
from harness.task.definition import MEASURED, Metric, declaration, is_cost


class Metrics:
    """Where sweeps declare a metric differently, the first one's word holds."""

    def __init__(self, sweeps: Sequence[StoredSweep]) -> None:
        self.declared: dict[str, Metric] = {}
        for sweep in sweeps:
            self.declared |= {name: m for name, m in sweep.metrics.items() if name not in self.declared}
        self.objectives = list(dict.fromkeys(name for sweep in sweeps for name in sweep.record.objectives))
        records = (record for sweep in sweeps for record in sweep.configurations)
        present = dict.fromkeys(name for record in records for name in record.metrics)
        declared = [name for name in self.declared if name in present]
        self.names = list(dict.fromkeys([*self.objectives, *declared, *present]))
        own = [name for name in declared if name not in MEASURED]
        self.main = list(dict.fromkeys([*self.objectives, *own[:3]]))  # and the task's first few
        self.headline = list(dict.fromkeys([*self.main, "runtime_s"]))

    def best(self, name: str) -> str | None:
        declared = declaration(name, self.declared)
        return declared.best if declared else None

    def is_cost(self, name: str) -> bool:
        return is_cost(name, self.declared)

    def scale(self, name: str) -> float:
        return float(self.declared[name].scale) if name in self.declared else 1.0

    def heading(self, name: str) -> str:
        unit = self.declared[name].unit if name in self.declared else ""
        factor = "" if self.scale(name) == 1 else " ×" + f"{self.scale(name):g}".replace("e+0", "e")
        return name + factor + (f" ({unit})" if unit else "")

    def shown(self, record: ConfigurationRecord, name: str) -> dict[str, float]:
        """A metric's statistics, scaled as its heading says."""
        statistics, scale = record.metrics.get(name, {}), self.scale(name)
        if scale == 1:
            return statistics
        return {key: value if key == "count" else value * scale for key, value in statistics.items()}
