"""Interval inversion, calibration and case influence, for any model."""
