"""Result schema for an `estimating_equations` analysis."""

from typing import Literal

from elengine.contract.disclosure import Aggregate
from elengine.contract.results import Test
from elengine.contract.wire import Number
from elengine.families.regression.result import RegressionResult


class EstimatingEquationsResult(RegressionResult):
    kind: Aggregate[Literal["estimating_equations"]] = "estimating_equations"
    overidentification: Aggregate[Test | None]
    """Whether all the equations can hold at once. Null with as many equations as coefficients."""
    dispersion: Aggregate[Number]
    """Pearson's statistic over the residual degrees of freedom."""
