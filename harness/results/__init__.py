"""Records read back: rankings and verdicts, computed once for every table, report and view."""
