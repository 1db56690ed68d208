"""Kind `simulation`: the performance of analyses on data generated from a known design."""
