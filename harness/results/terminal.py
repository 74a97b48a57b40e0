"""What `harness results` and `harness run` print."""

from harness.results.overview import Results
from harness.results.ranking_table import ranking_table, rows_of
from harness.results.summary import headline, mean_ranks, winners

MOST_SETTINGS = 10  # in the table of mean ranks, where the ranking is cut


def terminal_text(results: Results, limit: int | None = None) -> str:
    """The ranking, of about `limit` rows, and a summary."""
    rows = rows_of(results.contests, limit)
    table = ranking_table(results, rows, partial=True)
    if hidden := len(results.entries) - len(rows):
        table.notes.insert(0, f"... and {hidden} more")
    parts = [table.as_text(gaps=len(rows) > len(results.contests))]
    if len(results.entries) == len(results.contests):  # nothing competes
        return parts[0]
    if len(results.contests) == 1:
        return "\n\n".join([*parts, "\n".join(headline(results, results.contests[0]))])
    parts.append(winners(results).as_text())
    if ranks := mean_ranks(results):
        if hidden:
            del ranks.rows[MOST_SETTINGS:]
        parts.append(ranks.as_text())
    return "\n\n".join(parts)
