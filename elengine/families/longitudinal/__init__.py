"""Code that the longitudinal kinds share."""
