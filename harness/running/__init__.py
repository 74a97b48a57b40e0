"""Running a plan: which trial comes next, and what its result leads to."""
