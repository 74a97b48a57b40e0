"""What every method is given, and how its answers are checked, timed and scored."""
