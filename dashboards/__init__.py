"""Views of stored results: the MLflow UI, an HTML report and tables for a paper. Nothing here runs a task."""
