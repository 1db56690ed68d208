"""Tests of the code shared by related kinds."""
