"""Checks of a regression request against its design matrix."""

from collections.abc import Sequence

from elengine.core.errors import ErrorDetail, InvalidSpecification, TooLarge
from elengine.families.deletion.run import check_term
from elengine.families.regression.request import RegressionAnalysis

MAX_DISTANCE_ROWS = 20_000
# Rows × resamples × (design columns + 1), and rows × parameters³.
MAX_RESAMPLED_CELLS = 1e11
MAX_EXPANSION_CELLS = 1e12


def check_request(spec: RegressionAnalysis, names: Sequence[str], row_count: int) -> None:
    """Reject a `null` that names an unknown coefficient, and work that exceeds a size limit."""
    name_list = ", ".join(names[:20])
    error_details = [
        ErrorDetail(
            f"'{name}' is not a coefficient of this model, which has: {name_list}.", "/null"
        )
        for name in spec.null or {}
        if name not in names
    ]
    if error_details:
        raise InvalidSpecification.from_details(error_details)
    if spec.diagnostics and spec.diagnostics.sensitivity:
        has_link_parameter = getattr(spec, "model_parameter", None) == "estimate"
        check_term(spec.diagnostics.sensitivity, names[:-1] if has_link_parameter else names)
    if spec.diagnostics and spec.diagnostics.likelihood_distances and row_count > MAX_DISTANCE_ROWS:
        message = f"Likelihood distances are limited to {MAX_DISTANCE_ROWS:,} rows."
        raise TooLarge.from_message(message, pointer="/diagnostics/likelihood_distances")
    is_exact_deletion = spec.diagnostics and spec.diagnostics.deletion == "exact"
    if is_exact_deletion and row_count > (limit := MAX_EXPANSION_CELLS / len(names) ** 3):
        message = (
            f'With these terms exact deletion is limited to {limit:,.0f} rows; use "one_step".'
        )
        raise TooLarge.from_message(message, pointer="/diagnostics/deletion")
    limit = MAX_RESAMPLED_CELLS / row_count / (len(names) + 1)
    if spec.goodness_of_fit and spec.goodness_of_fit.resamples > limit:
        message = (
            f"With these rows and terms, goodness of fit is limited to {limit:,.0f} resamples."
        )
        raise TooLarge.from_message(message, pointer="/goodness_of_fit/resamples")
