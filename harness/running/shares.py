"""How one machine's cores and GPUs are divided between the sweeps on it."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

SLACK = 1e-6  # cores are fractions, and ten tenths must fit in one


@dataclass(eq=False)
class Share:
    """What a sweep tells the others. Cores are counted in slots, each of which runs one of its trials."""

    name: str
    options: list[str]  # by which another command finds it
    user: int
    pid: int
    cores: list[int]  # the ones that it may run on
    capacity: float  # how many cores' worth that is, which a container's quota can lower
    cpu: float  # of one slot
    arrived_ns: int = field(default_factory=time.time_ns)
    wanted: int = 0
    held: int = 0  # at least one, from its turn to its end
    gpus: list[str] = field(default_factory=list)  # those that it holds or, before its turn, waits for

    def rivals_among(self, others: Sequence["Share"]) -> list["Share"]:
        """Whoever confined two sweeps to different cores has divided the machine already."""
        return [other for other in others if not set(self.cores).isdisjoint(other.cores)]


def fitting(room: float, each: float) -> int:
    return max(0, math.floor(room / each + SLACK))


def slots_for(share: Share, rivals: Sequence[Share]) -> int:
    """Its fair part, as far as the others have given that up. No trial is ever stopped to make room."""
    capacity = max(each.capacity for each in [share, *rivals])
    free = capacity - sum(rival.held * rival.cpu for rival in rivals)
    slots = min(_fair_slots([share, *rivals], capacity)[share], fitting(free, share.cpu))
    return max(slots, min(share.held, 1))


def _fair_slots(shares: Sequence[Share], free: float) -> dict[Share, int]:
    """Each slot goes to the sweep with the fewest cores. First those that run, then by their arrival."""
    slots = dict.fromkeys(shares, 0)
    in_order = sorted(shares, key=lambda share: (not share.held, share.arrived_ns))
    line = [(0.0, place, share) for place, share in enumerate(in_order)]
    while line:
        cores, place, share = heapq.heappop(line)
        if slots[share] < share.wanted and fitting(free, share.cpu):
            slots[share] += 1
            free -= share.cpu
            heapq.heappush(line, (cores + share.cpu, place, share))
    return slots


def free_gpus(share: Share, rivals: Sequence[Share]) -> list[str]:
    """Of those that it waits for, the ones that nobody holds or has waited for longer."""
    ahead = [rival for rival in rivals if rival.held or rival.arrived_ns < share.arrived_ns]
    return [gpu for gpu in share.gpus if not any(gpu in rival.gpus for rival in ahead)]


def slots_on(gpus: int, each: float) -> int:
    """A trial that asks for a fraction can't straddle two."""
    return gpus * fitting(1, each) if each < 1 else fitting(gpus, each)
