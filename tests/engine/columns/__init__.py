"""Tests of the conversion of tables to validated arrays."""
