"""Code that related kinds share."""
