"""Tests of the workers and the job store."""
