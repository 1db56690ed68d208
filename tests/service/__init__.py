"""Tests of the gateway, the command-line interface and the client."""
