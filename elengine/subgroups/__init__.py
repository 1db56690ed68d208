"""Execution and presentation of an analysis with `by`."""
