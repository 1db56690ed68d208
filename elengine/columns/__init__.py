"""Conversion of table columns to validated arrays."""
