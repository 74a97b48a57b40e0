"""What happens inside one trial. Nothing here knows of Ray or MLflow."""
