"""Subcommands of `elengine`. Each module imports only what its commands need."""
