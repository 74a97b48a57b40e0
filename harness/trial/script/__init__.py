"""A trial that is a program, which a sweep names with `command:`."""
