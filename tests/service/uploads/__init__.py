"""Tests of the upload readers."""
