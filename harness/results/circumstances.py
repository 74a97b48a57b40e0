"""Putting into words what sets contests apart, and what keeps sweeps from competing."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.results.code_versions import earlier_code
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.stored import StoredSweep
from harness.results.values import labels, spelled
from harness.task.identity import digest


def describe(contests: Sequence[Contest], varying: Sequence[str], declared: Sequence[str]) -> None:
    """Give each contest its condition, its circumstances, and a title that no other has."""
    firsts = [contest.entries[0] for contest in contests]
    values = spelled([entry.record.params for entry in firsts], varying)
    for contest, entry in zip(contests, firsts, strict=True):
        params = entry.record.params
        contest.condition = {n: params[n] for n in varying if n in params and n not in entry.pooled}

    def add(name: str, text_of: Callable[[Entry], str]) -> None:
        for contest, entry in zip(contests, firsts, strict=True):
            contest.circumstances[name] = text_of(entry)

    def alike() -> bool:
        seen = {
            (words, c.chooses, *c.circumstances.values()) for words, c in zip(values, contests, strict=True)
        }
        return len(seen) < len(contests)

    tasks = {entry.problem[0] for entry in firsts}
    if len(tasks) > 1:
        add("task", lambda entry: entry.problem[0])
    if len({entry.problem for entry in firsts}) > len(tasks):
        add("code", lambda entry: entry.problem[1][:8])
    if len({contest.setup for contest in contests} - {""}) > 1:
        add("measured with", lambda entry: entry.setup)
    if alike():  # files of one name, with other contents
        add("data", lambda entry: digest([entry.record.posed(declared), entry.pool])[:8])
    both_phases = len({contest.chooses for contest in contests}) > 1
    for contest, words in zip(contests, values, strict=True):
        others = [f"{name} {value}" for name, value in contest.circumstances.items()]
        phase = contest.phase if both_phases else ""
        contest.title = ", ".join(filter(None, [words, *others, phase and f"the phase that {phase}"]))


def remarks(sweeps: Sequence[StoredSweep], contests: Sequence[Contest], by: Sequence[str]) -> list[str]:
    notes = []
    for sweep in sweeps:
        which = "This sweep" if len(sweeps) == 1 else f"The sweep {sweep.name}"
        if not sweep.record.complete:
            notes.append(f"{which} is unfinished, so its ranking may change.")
        if {record.phase for record in sweep.configurations} == {"chooses"}:
            notes.append(f"{which} has only chosen so far: its phase that reports has not run yet.")
        notes += earlier_code(sweep)
    first, *others = sweeps
    for other in others:
        notes += _differences(first, other, by)
    if len(sweeps) == 1 and any("code" in contest.circumstances for contest in contests):
        notes.append("These results are from several versions of the task's code, which don't compete.")
    if len({entry.setup for contest in contests for entry in contest.entries}) > 1:
        notes.append(
            "Some times were measured with other resources or hardware, and those are never compared."
        )
    return notes


def _differences(one: StoredSweep, other: StoredSweep, by: Sequence[str]) -> Iterator[str]:
    pair = f"The sweeps {one.name} and {other.name}"
    ours, theirs = _latest(one), _latest(other)
    if not (ours and theirs):
        return
    if ours.problem[0] != theirs.problem[0]:
        tasks = f"{ours.problem[0]} against {theirs.problem[0]}"
        yield f"{pair} differ in their task ({tasks}), so they don't compete."
    elif ours.problem != theirs.problem:
        yield f"{pair} differ in the code of their problem, so they don't compete."
    else:
        yield from _other_conditions(one, other, by)
        if one.record.objectives != other.record.objectives:
            yield f"{pair} differ in their objectives. Both are ranked by {', '.join(one.record.objectives)}."


def _latest(sweep: StoredSweep) -> Entry | None:
    record = max(sweep.configurations, key=lambda record: record.plan == sweep.record.plan, default=None)
    return Entry(sweep, record, [record]) if record else None


def _other_conditions(one: StoredSweep, other: StoredSweep, by: Sequence[str]) -> Iterator[str]:
    """Those of which the two sweeps share no value, and those that only one of them pools."""
    for name in dict.fromkeys([*one.record.conditions, *other.record.conditions, *by]):
        ours, theirs = _values(one, name), _values(other, name)
        if ours.keys().isdisjoint(theirs):
            shown = [_listed(values.values(), name) for values in (ours, theirs)]
            values = "the content of its files" if shown[0] == shown[1] else " against ".join(shown)
            pair = f"The sweeps {one.name} and {other.name}"
            yield f"{pair} differ in the condition {name} ({values}), so they don't compete."
    if pools := sorted((_reported_pool(one) ^ _reported_pool(other)) - set(by)):
        names = ",".join(pools)
        yield f"Of {one.name} and {other.name}, only one pools {names}. --by {names} undoes that."


def _reported_pool(sweep: StoredSweep) -> set[str]:
    """The phase that reports is never pooled."""
    return set() if any(record.phase for record in sweep.configurations) else set(sweep.record.pool)


def _values(sweep: StoredSweep, name: str) -> dict[object, dict[str, object]]:
    reporting = [record for record in sweep.configurations if record.phase != "chooses"]
    return {record.posed([name]): record.params for record in reporting or sweep.configurations}


def _listed(rows: Iterable[dict[str, object]], name: str) -> str:
    shown = labels(list(rows), name)
    return ", ".join(shown[:5]) + ", ..." * (len(shown) > 5)
