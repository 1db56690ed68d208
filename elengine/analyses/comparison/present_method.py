"""The method section of a `comparison` report."""

from collections.abc import Iterator

from elengine.analyses.comparison.request import ComparisonAnalysis
from elengine.analyses.comparison.result import ComparisonResult
from elengine.families.survival.present import (
    FREE_SUPPORT_DESCRIPTION,
    describe_count,
    describe_design,
)
from elengine.families.survival.present_incidence import INCIDENCE_DESCRIPTION
from elengine.families.survival.result import CalibratedEstimate
from elengine.presentation.methods import describe_calibration

RANK_WEIGHT_LABELS = {"log_rank": "equal", "gehan": "Gehan's", "peto": "Peto and Peto's"}


def describe_method(spec: ComparisonAnalysis, result: ComparisonResult) -> list[str]:
    """Return the sentences on how `result` was computed."""
    if result.groups[0].follow_up is None:
        return list(_describe_interval_censored_method(result))
    return list(_describe_right_censored_method(spec, result))


def _describe_interval_censored_method(result: ComparisonResult) -> Iterator[str]:
    yield "The curves are nonparametric maximum likelihood estimates (Turnbull 1976)."
    if weight := result.parameter.weight:
        model = "proportional odds" if weight == "peto" else "proportional hazards"
        yield f"The log-rank test is the score test of the {model} model (Finkelstein 1986)."
    else:
        yield (
            "Intervals and tests come from the empirical likelihood ratio of the groups. Where a "
            "range of values fits equally well, the estimate is its middle."
        )
    yield (
        describe_calibration(result.calibration)
        if result.resamples is None
        else f"A group is small, so the p-value comes from {result.resamples:,} permutations of "
        "the rows' scores, which assume that the groups' visits follow the same schedule."
    )


def _describe_right_censored_method(
    spec: ComparisonAnalysis, result: ComparisonResult
) -> Iterator[str]:
    if spec.is_count:
        yield describe_count(spec.has_competing_risks)
    else:
        yield (
            INCIDENCE_DESCRIPTION
            if spec.has_competing_risks
            else "The curves are Kaplan–Meier estimates."
        )
        yield (
            "The curves' limits come from the empirical likelihood ratio. The test is Gray's "
            "(1988), a score test in which patients with a competing event stay in the risk set."
            if spec.parameter.type == "gray"
            else "Intervals and tests come from the empirical likelihood ratio of the groups "
            "(Owen 2001)."
        )
    if weight := result.parameter.weight:
        basis = "score statistic" if result.test_statistic == "score" else "Poisson likelihood"
        yield f"The log-rank test uses the {basis}, with {RANK_WEIGHT_LABELS[weight]} weights."
    if result.resamples is None:
        statistic_name = "score" if result.test_statistic == "score" else "likelihood ratio"
        yield describe_calibration(result.calibration, statistic_name)
    else:
        yield (
            f"A group is small, so the p-value comes from {result.resamples:,} permutations of the "
            "events within their risk sets, which keep each group's entry and censoring. They "
            "compare the deviance of observed against expected events."
        )
    records = [*result.contrasts, CalibratedEstimate(design_effect=result.design_effect)]
    yield from describe_design(result.covariance, records)
    if spec.parameter.type in ("cumulative_hazard", "hazard_integral"):
        likelihood_name = "Poisson" if spec.likelihood == "hazard_poisson" else "binomial"
        yield f"The hazard is estimated and tested by its {likelihood_name} likelihood."
    if spec.parameter.type == "win_probability":
        yield (
            "The win probability is the chance that a subject of the group stays free of the event "
            "longer than one of the reference. A tie counts half, as do two who both reach any "
            "horizon."
        )
    if spec.parameter.type == "quantile":
        yield (
            "Contrasts of quantiles have a continuity correction."
            if any(contrast.continuity_correction for contrast in result.contrasts)
            else "Intervals for contrasts of quantiles are conservative."
        )
    if result.support == "free":
        yield FREE_SUPPORT_DESCRIPTION
