"""One-sample parameters under every likelihood, shared by all analysis kinds."""
