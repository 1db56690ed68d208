"""The request and result schemas that all kinds share."""
