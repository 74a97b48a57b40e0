"""Sweeps and benchmarks for image reconstruction. These names are the public interface."""

from harness.api import results, run
from harness.definition import Metric, Params, task
from harness.errors import InputError
from harness.trial.context import Context

__all__ = ["Context", "InputError", "Metric", "Params", "results", "run", "task"]
