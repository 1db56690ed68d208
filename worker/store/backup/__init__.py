"""Backup and restore. A backup has one format, whichever database and storage it came from."""
