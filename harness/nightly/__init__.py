"""Nightly regression benchmarks: measure a suite afresh, and judge it against a baseline."""
