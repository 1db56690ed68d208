"""The warnings of a `transformation_model` analysis."""

from collections.abc import Sequence

from elengine.analyses.transformation_model.prepare import MODEL_PARAMETER_NAME, Inputs
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.core.samples import EVENT_OF_INTEREST
from elengine.families.regression.warnings import (
    build_few_events_warnings,
    build_separation_warning,
)
from elengine.models.transformation.links import LINKS

# Mean fraction of a risk set with tied events above which Breslow's method biases the estimates
# towards zero.
HEAVY_TIES_FRACTION = 0.05


def build_warnings(
    inputs: Inputs,
    parameter_count: int,
    is_at_boundary: bool,
    infinite_coefficients: Sequence[str] = (),
) -> list[AnalysisWarning]:
    """Return a fit's warnings. `is_at_boundary` marks a model parameter estimated on a bound."""
    spec, risk_sets, messages = inputs.spec, inputs.survival_data.risk_sets, {}
    event_counts = risk_sets.tie_sizes
    uses_efron = spec.ties == "efron" and spec.allows_efron
    if spec.ties == "efron" and not uses_efron:
        messages[WarningCode.EFRON_NOT_USED] = (
            "Efron's method does not serve this model; ties are Breslow's."
        )
    if (
        not uses_efron
        and event_counts @ ((event_counts - 1) / risk_sets.compute_at_risk(is_count=True))
        > HEAVY_TIES_FRACTION * event_counts.sum()
    ):
        messages[WarningCode.HEAVY_TIES] = (
            "Many events share their times, which pulls these estimates towards zero. "
            + ("The model cause_specific_cox" if spec.has_competing_risks else "Cox's model")
            + " with Efron's method bears ties better."
        )
    if is_at_boundary:
        messages[WarningCode.PARAMETER_AT_BOUNDARY] = (
            "The model's parameter is estimated on the edge of its range; "
            "the results are those of the model fixed there."
        )
    link = LINKS.get(spec.model)
    if link and (spec.null or {}).get(MODEL_PARAMETER_NAME) in (link.bounds or ()):
        messages[WarningCode.NULL_AT_BOUNDARY] = (
            "The null value of the model's parameter is on the edge of its range, "
            "so the p-values are conservative."
        )
    event_count = inputs.survival_data.sample.count_events(EVENT_OF_INTEREST)
    warnings = build_few_events_warnings(event_count, parameter_count)
    warnings += [AnalysisWarning(code=code, message=message) for code, message in messages.items()]
    return build_separation_warnings(infinite_coefficients, inputs.covariance) + warnings


def build_separation_warnings(
    infinite_coefficients: Sequence[str], covariance: str
) -> list[AnalysisWarning]:
    if not infinite_coefficients:
        return []
    advice = (
        'With "inference": "likelihood_ratio", the limits that exist are given.'
        if covariance == "model_based"
        else "Merge or remove these terms."
    )
    return [build_separation_warning(infinite_coefficients, advice)]
