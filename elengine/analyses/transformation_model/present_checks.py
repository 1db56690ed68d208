"""Findings, tables and plots of the proportional-hazards test and the concordance."""

from collections.abc import Iterator

import numpy as np

from elengine.analyses.transformation_model.request import TransformationModelAnalysis
from elengine.analyses.transformation_model.result import TransformationModelResult, TrendTest
from elengine.presentation.formatting import format_number, format_p_value
from elengine.presentation.terms import format_term_label
from elengine.presentation.types import (
    Caveat,
    Chart,
    ReferenceLine,
    Series,
    Table,
    build_records_table,
)

MAX_PLOTTED_COEFFICIENTS, MAX_NAMED_TERMS = 8, 5
MAX_TREND_DEGREE, MIN_POINTS_PER_DEGREE = 3, 5
TRANSFORM_DESCRIPTIONS = {
    "km": "the Kaplan–Meier estimate of the risk by then",
    "identity": "time",
    "log": "log time",
}


def describe_checks(result: TransformationModelResult, confidence: float) -> Iterator[str]:
    if (check := result.proportional_hazards_test) and (
        p_value := _get_p_value(check.overall, result)
    ) is not None:
        conclusion = "suggest" if p_value < 1 - confidence else "show no clear sign"
        sentence = (
            f"The Schoenfeld residuals {conclusion} that a hazard ratio changes over time "
            f"({format_p_value(p_value)})."
        )
        yield Caveat(sentence) if p_value < 1 - confidence else sentence
        p_values = {test.term: _get_p_value(test, result) for test in check.terms}
        flagged_terms = sorted(
            (term_p_value, term)
            for term, term_p_value in p_values.items()
            if term_p_value is not None and term_p_value < 1 - confidence
        )
        if flagged_terms and (p_value < 1 - confidence or len(p_values) > 1):
            term_list = ", ".join(
                f"{format_term_label(term, {})} ({format_p_value(term_p_value)})"
                for term_p_value, term in flagged_terms[:MAX_NAMED_TERMS]
            )
            yield Caveat(
                f"Tested one term at a time, proportional hazards is in doubt for {term_list}. "
                "A hazard ratio that changes is reported as an average over the follow-up."
            )
    if (concordance := result.concordance) and concordance.estimate is not None:
        yield (
            f"The concordance is {format_number(concordance.estimate, 3)} (standard error "
            f"{format_number(concordance.std_error, 2)}): the share of comparable pairs in which "
            "the model gives the higher risk to the earlier event. Chance gives 0.5."
        )


def _get_p_value(test: TrendTest, result: TransformationModelResult) -> float | None:
    """Return the p-value of `test` that is valid under the covariance of `result`."""
    return test.to_test(result.has_sandwich_covariance).p_value


def build_check_tables(result: TransformationModelResult) -> Iterator[Table]:
    if check := result.proportional_hazards_test:
        is_robust = result.has_sandwich_covariance
        omitted_fields = set() if is_robust else {"robust_statistic", "robust_p_value"}
        rows = [
            {"term": "All terms"} | test.model_dump(exclude=omitted_fields)
            for test in [*check.terms, check.overall]
        ]
        caption = "A small p-value says that the term's hazard ratio changes over time."
        caption += " Only the robust test allows for clusters and sampling weights." * is_robust
        yield build_records_table(
            "proportional_hazards_test", "Test of proportional hazards", rows, caption
        )
    if residuals := result.schoenfeld_residuals:
        columns = {"time": residuals.time, "event_fraction": residuals.event_fraction} | {
            f"residual: {coefficient.name}": values
            for coefficient, values in zip(
                result.coefficients, residuals.scaled_residuals.T, strict=True
            )
        }
        yield Table("schoenfeld_residuals", "Scaled Schoenfeld residuals", columns, in_report=False)
    if result.concordance:
        yield build_records_table("concordance", "Concordance", [dict(result.concordance)])


def build_residual_plots(result: TransformationModelResult) -> Iterator[Chart]:
    """Yield the residuals of the coefficients whose terms have the smallest p-values."""
    check, residuals = result.proportional_hazards_test, result.schoenfeld_residuals
    if not (check and residuals and len(residuals.time) > 1):
        return
    p_values = {test.term: _get_p_value(test, result) for test in check.terms}
    order = np.array([p_values[term] for term in residuals.terms], float).argsort(kind="stable")
    fractions = residuals.event_fraction
    degree = np.clip(len(fractions) // MIN_POINTS_PER_DEGREE, 1, MAX_TREND_DEGREE)
    basis = np.vander(fractions.cumsum() - fractions / 2 - 0.5, degree + 1)
    root_weights = np.sqrt(fractions)[:, None]
    smoother = np.linalg.pinv(basis * root_weights) * root_weights.T
    for index in np.sort(order[:MAX_PLOTTED_COEFFICIENTS]):
        coefficient, values = result.coefficients[index], residuals.scaled_residuals[:, index]
        label = format_term_label(coefficient.name, result.reference_levels)
        yield Chart(
            f"Scaled Schoenfeld residuals of {label}",
            "Time",
            "Log hazard ratio",
            [
                Series("Residuals", residuals.time, values, "points"),
                Series("Trend", residuals.time, basis @ (smoother @ values)),
            ],
            [ReferenceLine("y", coefficient.estimate or 0.0, "Estimate")],
            caption="Each point is the mean of the events at one time, or at consecutive times. "
            "Under proportional hazards the trend is flat, apart from noise.",
        )


def describe_check_methods(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> Iterator[str]:
    if result.proportional_hazards_test and (request := spec.proportional_hazards_test):
        yield (
            "Proportional hazards is checked by the score test that each coefficient is linear in "
            f"{TRANSFORM_DESCRIPTIONS[request.transform]} (Grambsch and Therneau 1994)."
        )
    if result.concordance:
        yield (
            "The concordance is Harrell's, within strata. It is measured on the data of the fit, "
            "so it is optimistic for new patients."
        )
