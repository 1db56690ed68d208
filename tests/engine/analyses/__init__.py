"""Tests of the analysis kinds."""
