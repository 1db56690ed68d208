"""Observed and expected events by provider, and the tests that flag outliers."""
