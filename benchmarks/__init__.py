"""Benchmarks of elengine against baseline implementations on the same data."""

import os

from worker.preload import configure_allocator

# Use the same settings as a worker. The R baselines inherit the single BLAS thread.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
configure_allocator()
