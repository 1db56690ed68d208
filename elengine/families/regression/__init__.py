"""Code that the regression kinds share."""
