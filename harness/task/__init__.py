"""What a user's code meets: parameters, metrics, `@task`, and how a task is loaded and identified."""
