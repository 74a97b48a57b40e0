"""Who wins where, how surely, and each setting's mean rank over the conditions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean

from harness.results.cells import Table
from harness.results.contests import Contest
from harness.results.entries import Entry
from harness.results.overview import Results
from harness.results.ranking import costs
from harness.results.ranking_table import circumstance_columns, parameter_columns
from harness.results.tables import with_interval
from harness.results.values import levels_of

ADVICE = "A test needs two seeds, or a score for each case: run the sweep again with seeds=5."


def score(results: Results, contest: Contest, entry: Entry, metric: str | None = None) -> str:
    """A metric, scaled as its heading says. The first objective has its 95% interval."""
    metric = metric or contest.objective
    scale, interval = (
        results.metrics.scale(metric),
        contest.interval(entry) if metric == contest.objective else None,
    )
    mean = results.metrics.shown(entry.record, metric).get("mean", float("nan"))
    return with_interval(mean, interval and (interval[0] * scale, interval[1] * scale))


def standing(contest: Contest) -> str:
    """How the best fares against its rivals."""
    tied, worse, untested = map(contest.judgement.count, ("tied", "worse", None))
    rivals = tied + worse + untested
    if not (tied or worse):
        return f"can't be tested against its {_rivals(rivals)}" if rivals else "has no rival"
    if worse == rivals:
        return f"beats its {_rivals(rivals)}" if rivals == 1 else f"beats all {rivals} rivals"
    if tied == rivals:
        return f"can't be told apart from {'any of ' * (rivals > 1)}its {_rivals(rivals)}"
    found = f"can't be told apart from {tied} of" if tied else f"beats {worse} of"
    return f"{found} its {_rivals(rivals)}" + f", and {untested} can't be tested" * bool(untested)


def _rivals(count: int) -> str:
    return f"{count} rivals" if count > 1 else "one rival"


def headline(results: Results, contest: Contest) -> list[str]:
    """Sentences on a contest's winner."""
    winner = contest.winner
    if not winner:
        return ["No configuration has finished with all of its seeds."]
    [name] = results.names([winner], contest.entries)
    goal = results.metrics.heading(contest.objective)
    leads = f"{name} leads, with {goal} of {score(results, contest, winner)}"
    if len(contest.front) > 1:
        sentences = [
            f"{leads}, on a Pareto front of {len(contest.front)}.",
            f"The front {standing(contest)}.",
        ]
    else:
        sentences = [f"{leads}.", f"It {standing(contest)}."]
    if contest.interval(winner):
        return [
            *sentences,
            f"The 95% interval is over {contest.evidence(winner).covers}.",
            *_unseen([contest]),
        ]
    return sentences + [ADVICE] * bool(contest.judgement.count(None))


def _unseen(contests: Sequence[Contest]) -> list[str]:
    """What the intervals leave out."""
    winners = [contest.winner for contest in contests if contest.winner and contest.interval(contest.winner)]
    values = (item for winner in winners for item in winner.record.params.items())
    fixed = dict.fromkeys(name for name, value in values if name.endswith("_seed") and type(value) is int)
    shared = f"All seeds share one {' and one '.join(fixed)}, which no interval covers."
    return [shared] if fixed else []


def winners(results: Results) -> Table:
    """A row for each contest."""
    contests = results.contests
    columns = circumstance_columns(contests)
    columns += parameter_columns([contest.entries[0] for contest in contests], results.conditions)
    mixed = len({contest.objective for contest in contests}) > 1
    rows = [_winner_row(results, contest, mixed) for contest in contests]
    goal = "objective" if mixed else results.metrics.heading(contests[0].objective)
    titles = ["winner", f"{goal} [95% interval]", "over", "verdict"]
    columns += list(zip(titles, zip(*rows, strict=True), strict=True))
    table = Table.of(columns)
    untested = any(c.winner and not c.interval(c.winner) and c.judgement.count(None) for c in contests)
    table.notes = _unseen(contests) + [ADVICE] * untested
    return table


def _winner_row(results: Results, contest: Contest, with_metric: bool) -> list[str]:
    if not (winner := contest.winner):
        return ["none has finished", "", "", ""]
    [name] = results.names([winner], contest.entries)
    if len(contest.front) > 1:
        name += f" and {len(contest.front) - 1} more on the front"
    value = f"{contest.objective} " * with_metric + score(results, contest, winner)
    return [name, value, contest.evidence(winner).covers, standing(contest)]


@dataclass
class Places:
    """One setting's, in the conditions under which it ran."""

    entry: Entry
    ranks: list[float] = field(default_factory=list)
    wins: int = 0
    ties: int = 0


def mean_ranks(results: Results) -> Table | None:
    """Over the phase that reports, for settings that have rivals under several conditions."""
    groups = results.reported or {contest: contest.entries for contest in results.contests}
    groups = {contest: entries for contest, entries in groups.items() if len(entries) > 1}
    if len(groups) < 2:
        return None
    names = results.naming(groups.values())
    found: dict[Hashable, Places] = {}
    for contest, entries in groups.items():
        ranks = _shared_ranks(contest, entries)
        for entry in entries:
            setting = entry.problem, levels_of(entry.record.params, names), entry.code
            places = found.setdefault(setting, Places(entry))
            places.ranks.append(ranks[entry])
            wins = entry.finished and (entry in contest.front or ranks[entry] == ranks[entries[0]])
            places.wins += wins
            places.ties += not wins and contest.verdict(entry) == "tied"
    # A mean over fewer conditions is no rival of one over more.
    recurring = [places for places in found.values() if len(places.ranks) > 1]
    recurring.sort(key=lambda places: (-len(places.ranks), fmean(places.ranks)))
    if not recurring:
        return None
    return Table.of(
        [
            ("setting", results.names([places.entry for places in recurring], choices=names)),
            ("mean rank", [f"{fmean(places.ranks):.2f}" for places in recurring]),
            ("wins", [str(places.wins) for places in recurring]),
            ("ties", [str(places.ties) for places in recurring]),
            ("conditions", [str(len(places.ranks)) for places in recurring]),
        ]
    )


def _shared_ranks(contest: Contest, entries: Sequence[Entry]) -> dict[Entry, float]:
    """Equals share the mean of their places, and so do all that didn't finish, at the end."""
    ranks: dict[Entry, float] = {}
    for _, group in groupby(entries, key=lambda e: e.finished and costs(e.record, contest.objectives)):
        equals = list(group)
        ranks |= dict.fromkeys(equals, len(ranks) + (len(equals) + 1) / 2)
    return ranks
