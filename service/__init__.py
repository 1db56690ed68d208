"""The HTTP gateway, the command-line interface and the client."""
