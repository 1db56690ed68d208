"""Censored samples, risk sets, errors and progress."""
