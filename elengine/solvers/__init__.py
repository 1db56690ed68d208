"""Optimisers of empirical likelihoods."""
