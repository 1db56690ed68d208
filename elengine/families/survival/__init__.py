"""Code that the nonparametric survival kinds share."""
