"""Request schema for an `estimating_equations` analysis."""

from typing import Literal, Self

from pydantic import model_validator

from elengine.contract.arithmetic import ColumnArithmetic
from elengine.contract.fields import Formula, ValueOutcome
from elengine.contract.methods import SandwichName
from elengine.families.regression.request import RegressionAnalysis


class EstimatingEquationsAnalysis(RegressionAnalysis):
    """Regression of an uncensored value that assumes only its mean: E q(y − μ(x'θ)) = 0."""

    kind: Literal["estimating_equations"]
    outcome: ValueOutcome
    instruments: Formula | None = None
    """The terms q; by default, the covariates. List the exogenous covariates here too."""
    offset: ColumnArithmetic | None = None
    """An expression in columns that is added to x'θ, such as log(days) for a rate."""
    family: Literal["gaussian", "binomial", "poisson"] = "gaussian"
    """Sets μ: the identity, the logistic function or the exponential."""
    inference: Literal["wald", "empirical_likelihood"] = "wald"
    """The source of each coefficient's interval, statistic and p-value."""
    covariance: SandwichName = "corrected_sandwich"
    """`sandwich` is the textbook variance, with the normal and χ² distributions. The default
    corrects it for leverage, and uses t and F."""

    @model_validator(mode="after")
    def _check_masked_outliers(self) -> Self:
        if self.diagnostics and self.diagnostics.masked_outliers and self.family != "gaussian":
            raise ValueError(
                f"masked_outliers needs normal deviates, which the family {self.family} does not "
                "give; remove it"
            )
        return self

    @model_validator(mode="after")
    def _check_independent_row_options(self) -> Self:
        options = {
            "goodness_of_fit": self.goodness_of_fit,
            "likelihood_distances": self.diagnostics and self.diagnostics.likelihood_distances,
        }
        for name, is_requested in options.items():
            if is_requested and self.sampling_fields:
                raise ValueError(
                    f"{name} assumes independent, unweighted rows, so it cannot be used with "
                    f"{self.sampling_fields[0]}; remove it"
                )
        return self
