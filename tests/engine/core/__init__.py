"""Tests of the estimators, on arrays."""
