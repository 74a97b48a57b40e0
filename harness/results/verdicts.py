"""Which configurations can be told from the best, allowing for the best having been chosen on the same data.

docs/verdicts.md explains the method, and benchmarks/calibration.py measures its error rates.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low
from typing import Literal

from harness.results.intervals import Estimate, quantile, quantile_of_largest
from harness.results.scores import Evidence

LEVEL = 0.04  # of the 5% that is promised, the rest is room for the approximations
ALONE = 0.01  # a gap that is judged by others' scatter must also pass this level with its own few seeds
WIDENING = 3  # the most by which its equals' scatter widens a winner's interval
TAIL = 0.025  # beyond each end of an interval

Verdict = Literal["best", "tied", "worse"] | None


def threshold(contenders: int) -> float:
    """Any of them might have come first and any other last, so each ordered pair has a share of the level."""
    return LEVEL / max(2, contenders * (contenders - 1))


def chance_of(loss: Estimate) -> float:
    """The one-sided p-value of a loss this large, where there is none in truth."""
    return loss.p / 2 if loss.mean > 0 else 1.0


def chances_of(losses: Sequence[Evidence]) -> list[float]:
    """For the rivals' losses to the best, in the order of the ranking. NaN where no test is possible.

    A few seeds say little about one pair's scatter. So a loss also counts if it is large against the widest
    scatter of any rival down to its own place, which together have many more degrees of freedom.
    """
    chances, widest, freedom = [], 0.0, 0.0
    for loss in _with_typical_scatter(losses):
        if not loss.testable:
            chances.append(math.nan)
            continue
        own = loss.estimate
        widest = max(widest, own.error * math.sqrt(loss.seeds))
        freedom += own.freedom
        cautious = Estimate(own.mean, widest / math.sqrt(loss.seeds), own.freedom)
        chance = chance_of(own)
        if chance_of(cautious) <= ALONE:
            # Halved, since each of the pairs has the best's own noise in it.
            chance = min(chance, chance_of(replace(cautious, freedom=(freedom + own.freedom) / 2)))
        chances.append(chance)
    return chances


def _with_typical_scatter(losses: Sequence[Evidence]) -> list[Evidence]:
    """Give the rivals' median scatter over seeds to a loss whose own may be too small by accident.

    Counts and accuracies often differ by the same amount at each of a few seeds. And beside many cases, a
    small scatter over seeds would bring the cases' many degrees of freedom with it.
    """
    variances = [loss.over_seeds.variance * loss.seeds for loss in losses if loss.testable and loss.seeds > 1]
    typical = median_low(variances or [0])

    def corrected(loss: Evidence) -> Evidence:
        if not loss.testable or loss.seeds < 2:
            return loss
        variance, least = loss.over_seeds.variance, typical / loss.seeds
        constant = math.sqrt(variance) <= 1e-6 * abs(loss.mean)
        if variance < least and (constant or loss.cases):
            return replace(loss, over_seeds=loss.over_seeds._replace(variance=least))
        return loss

    return list(map(corrected, losses))


def rule_out(chances: Sequence[float], contenders: int) -> list[Verdict]:
    """The rivals' verdicts. They leave one by one, the clearest first, until one can't be ruled out."""
    verdicts: list[Verdict] = [None if math.isnan(chance) else "tied" for chance in chances]
    tested = [(chance, place) for place, chance in enumerate(chances) if not math.isnan(chance)]
    for chance, place in sorted(tested):
        if chance > threshold(contenders):
            break
        verdicts[place] = "worse"
        contenders -= 1
    return verdicts


def winners_interval(
    winner: Estimate, typical_error: float, contenders: int, best: str
) -> tuple[float, float]:
    """The luckiest of `contenders` looks better than it is, so its interval reaches further the other way.

    If it was lucky to have no bad seed it looks steadier too, so that side uses their `typical_error`.
    """
    cautious = min(max(winner.error, typical_error), WIDENING * winner.error)
    freedom = max(1, math.floor(winner.freedom))
    to_better = winner.error * quantile(freedom, 1 - TAIL)
    to_worse = cautious * quantile_of_largest(contenders, freedom, 1 - TAIL)
    if best == "min":
        return winner.mean - to_better, winner.mean + to_worse
    return winner.mean - to_worse, winner.mean + to_better
