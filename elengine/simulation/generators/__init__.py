"""Generators of censored and longitudinal data, and streaming summaries of many runs."""
