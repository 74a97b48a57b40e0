"""The tags by which the MLflow UI's views know a run's ranking, rank and verdict."""

from collections import defaultdict

from harness.results.contests import Contest
from harness.results.overview import Results
from harness.task.identity import digest

RANKING, VERDICT = "harness.ranking", "harness.verdict"
# A run can be in a pool that chooses and in a ranking that reports, so each has its own tag.
POOL, SETTING = "harness.pool", "harness.setting"
APPLIED = "harness.tagged"  # on the experiment: a hash of the tags that its runs have


def has_several_rankings(results: Results) -> bool:
    """Or will have, when more of it has run."""
    [sweep] = results.sweeps
    phases = any(record.phase for record in sweep.configurations)
    to_come = not sweep.record.complete and bool(results.conditions or phases)
    return len(results.contests) > 1 or to_come or any(entry.pooled for entry in results.entries)


def marker(contest: Contest) -> tuple[str, str]:
    """The tag that its runs have, and no others."""
    entry = contest.entries[0]
    return POOL if entry.pooled else RANKING, digest([entry.record.plan, contest.title])[:12]


def tag_runs(results: Results, experiment: str, applied: str | None) -> None:
    """`applied` is the experiment's tag. A server takes a request for each run, so nothing is sent twice."""
    [sweep] = results.sweeps
    several = has_several_rankings(results)
    tested = any(
        contest.verdict(e) in ("tied", "worse") for contest in results.contests for e in contest.entries
    )
    if not (several or tested or applied):
        return
    tags = _tags(results, several)
    if (wanted := digest(tags)) != applied:
        with sweep.store.transaction(experiment):
            for run_id, values in tags.items():
                sweep.store.tag_run(run_id, values)
            sweep.store.tag_experiment(experiment, APPLIED, wanted)


def _tags(results: Results, several: bool) -> dict[str, dict[str, str]]:
    [sweep] = results.sweeps
    parents = sweep.configuration_runs()
    tags: dict[str, dict[str, str]] = defaultdict(dict)
    for contest in results.contests:
        key, value = marker(contest)
        width = len(str(len(contest.entries)))
        named = zip(contest.entries, results.names(contest.entries), strict=True)
        for place, (entry, name) in enumerate(named, 1):
            verdict = contest.verdict(entry) or ""
            own = [parents.get(member.key, "") for member in entry.members]
            shared = {key: value}
            if entry.pooled:  # the UI groups a pool's runs by this, and sorts it as text
                shared[SETTING] = f"{place:0{width}} {verdict}: {ascii(name)[1:-1][:200]}"
            else:
                tags[own[0]][VERDICT] = verdict
            for run_id in [*own, *(trial.run_id for trial in entry.trials)] if several else ():
                tags[run_id] |= shared
    tags.pop("", None)  # those that wait in the outbox
    return tags
