"""The χ² calibration of a likelihood ratio statistic (Wilks 1938; Owen 1988)."""

from scipy import special


def compute_critical_value(confidence: float, df: int = 1) -> float:
    """Return the `confidence` quantile of χ² with `df` degrees of freedom."""
    return float(special.chdtri(df, 1 - confidence))


def compute_p_value(statistic: float, df: int = 1) -> float:
    """Return the upper tail probability; an infinite `statistic` (infeasible null) gives 0."""
    return float(special.chdtrc(df, max(statistic, 0.0)))
