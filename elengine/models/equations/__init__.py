"""Regression by estimating equations, under empirical likelihood (Qin and Lawless 1994)."""
