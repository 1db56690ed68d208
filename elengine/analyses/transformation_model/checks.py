"""The proportional-hazards test and the concordance of a fit, as result records."""

import math

import numpy as np

from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.result import (
    Concordance,
    ProportionalHazardsResult,
    SchoenfeldResiduals,
    TermTrendTest,
    TrendTest,
)
from elengine.core.arrays import FloatArray
from elengine.inference.chi_square import compute_p_value
from elengine.models.transformation.concordance import compute_concordance
from elengine.models.transformation.fitting import SurvivalFit
from elengine.models.transformation.proportional_hazards import (
    compute_scaled_residuals,
    compute_trend_score,
)


def run_proportional_hazards_test(
    inputs: Inputs, fit: SurvivalFit
) -> ProportionalHazardsResult | None:
    """Return the test of each term and of all together; None unless requested for a finite fit."""
    request = inputs.spec.proportional_hazards_test
    if request is None or fit.regression.optimum.is_unbounded:
        return None
    score = compute_trend_score(fit, request.transform, inputs.covariance != "model_based")

    def run_trend_test(directions: FloatArray) -> TrendTest:
        statistic, robust_statistic, df = score.compute_statistics(directions)
        if inputs.spec.sampling_weights:
            statistic = math.nan
        return TrendTest(
            statistic=statistic,
            df=df,
            p_value=compute_p_value(statistic, df),
            robust_statistic=robust_statistic,
            robust_p_value=compute_p_value(robust_statistic, df),
        )

    # Column j is the change in the working parameters that moves only coefficient j.
    directions = np.linalg.inv(fit.regression.transform.contrasts)
    columns = {name: index for index, name in enumerate(inputs.coefficient_names)}
    term_tests = [
        TermTrendTest(
            term=term.name,
            **vars(
                run_trend_test(directions[:, [columns[name] for name in term.coefficient_names]])
            ),
        )
        for term in inputs.terms
    ]
    return ProportionalHazardsResult(
        terms=term_tests, overall=run_trend_test(np.eye(len(directions)))
    )


def build_schoenfeld_residuals(inputs: Inputs, fit: SurvivalFit) -> SchoenfeldResiduals:
    residuals = compute_scaled_residuals(fit)
    terms = {name: term.name for term in inputs.terms for name in term.coefficient_names}
    return SchoenfeldResiduals(
        terms=[terms[name] for name in inputs.coefficient_names],
        time=residuals.times,
        event_fraction=residuals.fractions,
        scaled_residuals=residuals.values,
    )


def build_concordance(inputs: Inputs, fit: SurvivalFit) -> Concordance | None:
    """Return the concordance; None unless requested for a finite fit."""
    if not inputs.spec.concordance or fit.regression.optimum.is_unbounded:
        return None
    estimates = fit.regression.transform.transform_parameters(fit.objective.parameters)
    estimate, std_error = compute_concordance(fit.data, estimates[: len(inputs.coefficient_names)])
    return Concordance(estimate=estimate, std_error=std_error)
