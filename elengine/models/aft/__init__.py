"""Accelerated failure time regression, with empirical-likelihood inference."""
