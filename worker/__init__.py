"""The job system."""
