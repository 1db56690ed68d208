"""Semiparametric transformation models: S(t | z) = exp(−G({exp(β'z) L(t)}^s))."""
