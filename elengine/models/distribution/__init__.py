"""One-sample empirical likelihood in terms of the distribution (Owen 2001; Zhou 2005)."""
