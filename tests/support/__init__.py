"""Data factories and deployments for the tests and benchmarks."""
