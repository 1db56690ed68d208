"""Comparisons of independent samples, whose likelihood ratios add up."""
