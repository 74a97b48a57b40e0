"""Which trial comes next: grids, Optuna and pruning."""
