"""Saved views for the MLflow UI. It loads 100 runs, so no view asks it to sort, group or average any."""
