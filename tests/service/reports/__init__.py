"""Tests of the reports and exported tables."""
