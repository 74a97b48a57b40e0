"""The paper's four methods: one loop, in fit.py, and what each of them optimises in it."""
