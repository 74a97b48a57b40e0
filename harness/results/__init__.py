"""Records read back: statistics, rankings and tables."""
