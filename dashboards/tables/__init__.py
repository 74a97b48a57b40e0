"""Tables for a paper: one layout, in several formats."""
