"""Thin routes, one file for each resource."""
