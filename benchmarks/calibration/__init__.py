"""Measures interval coverage, test size and false discovery rates by simulation."""
