"""Tests of the simulation kind."""
