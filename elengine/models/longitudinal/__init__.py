"""Semiparametric models for repeated measurements: covariate effects and a smooth time course."""
