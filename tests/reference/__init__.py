"""Reference cases with independently computed expected results."""
