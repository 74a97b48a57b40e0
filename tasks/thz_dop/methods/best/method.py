"""`method=best`, which is also `init=best`."""

from pathlib import Path

from pydantic import Field

from harness import Params, plugin
from thz_dop.files.memory import room_for, shapes_of
from thz_dop.methods.best.solve import Tuning, solve
from thz_dop.methods.best.whitening import MOST_DEPTHS
from thz_dop.problem.interface import Problem
from thz_dop.problem.model import Maps


class BestParams(Params):
    smoothing: float = Field(
        Tuning.smoothing, ge=0.01, le=100, description="Smooths detail under this many noise variances"
    )
    edge_threshold: float = Field(
        Tuning.edge_threshold, ge=0.1, le=100, description="Keeps steps above this many standard errors"
    )
    cohesion: float = Field(
        Tuning.cohesion, ge=0, le=100, description="How far neighbours may overrule a doubtful pixel"
    )


def check_depths(scan: Path | None, truth: Path | None, size: int) -> None:
    for name, (nz, _, _) in shapes_of(scan, truth, size).items():
        if nz > MOST_DEPTHS:
            raise ValueError(
                f"it takes at most {MOST_DEPTHS:,} depths, got NZ = {nz:,} in {name}; crop along z"
            )


def working_bytes(nz: int, pixels: int) -> int:
    """The search and the windows, and the eigenvectors along z."""
    return (3000 + 40 * nz) * pixels + 50 * nz**2


@plugin(checks=[check_depths, room_for(working_bytes)])
def best(problem: Problem, params: BestParams) -> Maps:
    """Fit each pixel globally, then smooth as far as the scan's own noise calls for."""
    return solve(problem, Tuning(**params.model_dump()), problem.device)
