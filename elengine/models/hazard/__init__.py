"""Empirical likelihood in terms of the hazard (Thomas and Grunkemeier 1975; Pan and Zhou 2002)."""
