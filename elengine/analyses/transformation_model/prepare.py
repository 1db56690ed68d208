"""Validation of a `transformation_model` request against its data."""

import math
from dataclasses import dataclass, replace

from elengine.analyses.transformation_model.calibration import select_covariance
from elengine.analyses.transformation_model.constraint_windows import build_hazard_windows
from elengine.analyses.transformation_model.interval_prepare import (
    IntervalInputs,
    prepare_interval_inputs,
)
from elengine.analyses.transformation_model.prediction_rows import (
    PredictionData,
    parse_prediction_rows,
)
from elengine.analyses.transformation_model.request import (
    CAUSE_SPECIFIC_COX,
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.columns.cells import Labels
from elengine.columns.design import Design, get_reference_levels, read_covariates
from elengine.columns.frame import Frame
from elengine.columns.outcomes import (
    IntervalCensoredColumns,
    RightCensoredColumns,
    get_outcome_column,
    read_interval_censored,
    read_right_censored,
    summarize_outcome,
)
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.fields import BoundsOutcome
from elengine.contract.methods import CovarianceName
from elengine.contract.results import Sample
from elengine.core.errors import InvalidSpecification, NotEstimable, TooLarge
from elengine.core.samples import (
    COMPETING_EVENT,
    EVENT_OF_INTEREST,
    IntervalCensoredSample,
    RightCensoredSample,
)
from elengine.families.regression.identification import require_variation_within_risk_sets
from elengine.families.regression.prepare import check_request
from elengine.families.regression.terms import Term, list_terms
from elengine.inference.exact_deletion import MAX_REFITTED_ROWS
from elengine.models.transformation.constrained_baseline import HazardWindows
from elengine.models.transformation.fitting import COX_MODELS, SurvivalData, build_survival_data
from elengine.models.transformation.links import LINKS
from elengine.models.transformation.risk_sets import RiskSetData

MODEL_PARAMETER_NAME = "model_parameter"
# Limit on rows × distinct event times.
MAX_PROFILE_CELLS = 2e8
# Approximate number of rows per stratum that exact deletion refits: those in the stratum's last,
# small risk sets.
REFITS_PER_STRATUM = 50


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `transformation_model` analysis."""

    spec: TransformationModelAnalysis
    used_rows: UsedRows
    sample: Sample
    survival_data: SurvivalData
    coefficient_names: list[str]  # of β, then of γ
    reference_levels: dict[str, str]
    strata: Labels | None
    prediction_data: PredictionData | None
    covariance: CovarianceName
    terms: list[Term]
    # For `cause_specific_cox`, if a row has a competing event: the data in which that is the event.
    competing_data: SurvivalData | None
    hazard_windows: HazardWindows | None


def prepare_inputs(spec: TransformationModelAnalysis, frame: Frame) -> Inputs | IntervalInputs:
    """Validate `spec` against `frame` and return the survival data and any prediction rows."""
    rows = Rows(frame, spec)
    outcome = _read_outcome(rows, spec)
    formulas = [
        read_covariates(rows, formula)
        for formula in (spec.covariates, spec.scale_covariates or "1")
    ]
    stratum_labels = rows.read_crossed_labels(spec.strata_columns) if spec.strata else None
    used_rows = rows.finalize_rows()
    censored_sample, strata = (
        outcome.to_sample(used_rows),
        stratum_labels and used_rows.take_labels(stratum_labels),
    )
    if isinstance(censored_sample, IntervalCensoredSample):
        censored_sample = censored_sample.to_right_censored() or censored_sample
    if isinstance(censored_sample, RightCensoredSample):
        _check_events(spec, used_rows, censored_sample)
    design, scale_design = (
        formula.build_design(used_rows, intercept=False) for formula in formulas
    )
    if not design.names:
        raise InvalidSpecification.from_message(
            "The formula needs a covariate.", pointer="/covariates"
        )
    designs = design, scale_design
    if isinstance(censored_sample, IntervalCensoredSample):
        return prepare_interval_inputs(spec, frame, used_rows, censored_sample, designs, strata)
    spec = spec.resolve_deletion(is_interval_censored=False)
    coefficient_names = design.names + [f"scale:{name}" for name in scale_design.names]
    has_testable_parameter = spec.model_parameter == "estimate" and spec.model != SHARED_FRAILTY
    check_request(
        spec, coefficient_names + [MODEL_PARAMETER_NAME] * has_testable_parameter, len(used_rows)
    )
    if has_testable_parameter:
        _check_null_parameter(spec)
    covariance = select_covariance(spec, used_rows, censored_sample, len(coefficient_names))
    if used_rows.sampling.weight_type == "sampling":
        censored_sample = replace(censored_sample, sampling=used_rows.sampling.normalize_weights())
    survival_data, competing_data = _build_cause_data(
        spec, censored_sample, strata, design, scale_design
    )
    if used_rows.subjects:
        survival_data = replace(survival_data, subject_codes=used_rows.subjects.codes)
    require_variation_within_risk_sets(survival_data, coefficient_names, scale_design.matrix)
    _check_profile_size(spec, survival_data.risk_sets)
    _check_deletion_size(spec, used_rows, survival_data.risk_sets)
    return Inputs(
        spec,
        used_rows,
        summarize_outcome(used_rows, censored_sample),
        survival_data,
        coefficient_names,
        get_reference_levels(design, scale_design),
        strata,
        parse_prediction_rows(spec, frame, designs, strata),
        covariance,
        list_terms(design) + list_terms(scale_design, "scale:"),
        competing_data,
        build_hazard_windows(spec, frame, designs, strata, survival_data),
    )


def _read_outcome(
    rows: Rows, spec: TransformationModelAnalysis
) -> RightCensoredColumns | IntervalCensoredColumns:
    """Read the outcome, and mark the times whose logarithm is needed but undefined."""
    outcome: RightCensoredColumns | IntervalCensoredColumns
    if isinstance(spec.outcome, BoundsOutcome):
        outcome = read_interval_censored(rows, spec.outcome)
        is_event = outcome.lower == outcome.upper
        is_non_positive = (outcome.lower <= 0) & (is_event | (outcome.upper == math.inf))
    else:
        outcome = read_right_censored(rows, spec.outcome)
        is_event, is_non_positive = outcome.cause_codes == EVENT_OF_INTEREST, outcome.time <= 0
    column = get_outcome_column(spec.outcome)
    if spec.estimator == "modified_profile":
        message = f"The modified profile needs positive times; column '{column}' gives 0 or less"
        rows.mark_invalid(is_non_positive, message, column)
    if spec.proportional_hazards_test and spec.proportional_hazards_test.transform == "log":
        message = f"The transform log needs positive event times; column '{column}' gives 0 or less"
        rows.mark_invalid(is_non_positive & is_event, message, column)
    return outcome


def _check_events(
    spec: TransformationModelAnalysis, used_rows: UsedRows, sample: RightCensoredSample
) -> None:
    if not sample.count_events(EVENT_OF_INTEREST):
        noun = "events of interest" if spec.has_competing_risks else "events"
        raise NotEstimable(f"There are no {noun}, so no model can be fitted.")
    if spec.has_competing_risks and spec.predict and used_rows.has_recurrent_events(sample.event):
        raise InvalidSpecification.from_message(
            f"A subject of column '{spec.subject}' has several events, but a cumulative incidence "
            "describes the first. Remove predict, or keep each subject's rows up to that event.",
            pointer="/predict",
        )


def _build_cause_data(
    spec: TransformationModelAnalysis,
    sample: RightCensoredSample,
    strata: Labels | None,
    design: Design,
    scale_design: Design,
) -> tuple[SurvivalData, SurvivalData | None]:
    """Return the data of the event of interest, and any of a competing event's own fit."""
    arguments = (strata.codes if strata else None, design.matrix, scale_design.matrix)
    if spec.model != CAUSE_SPECIFIC_COX:
        return build_survival_data(sample, *arguments), None
    competing_sample = sample.select_cause(COMPETING_EVENT)
    return (
        build_survival_data(sample.select_cause(EVENT_OF_INTEREST), *arguments),
        build_survival_data(competing_sample, *arguments) if competing_sample.event.any() else None,
    )


def _check_null_parameter(spec: TransformationModelAnalysis) -> None:
    null_value, bounds = (spec.null or {}).get(MODEL_PARAMETER_NAME), LINKS[spec.model].bounds
    if null_value and bounds and not 0 < null_value <= bounds[1]:
        message = f"The null value of the model's parameter must be from 0 to {bounds[1]:g}."
        raise InvalidSpecification.from_message(message, pointer=f"/null/{MODEL_PARAMETER_NAME}")


def _check_profile_size(spec: TransformationModelAnalysis, risk_sets: RiskSetData) -> None:
    uses_modified_profile = spec.estimator == "modified_profile" and spec.model not in COX_MODELS
    if uses_modified_profile and len(risk_sets) * len(risk_sets.jumps) > MAX_PROFILE_CELLS:
        raise TooLarge.from_message(
            f"The modified profile is limited to {MAX_PROFILE_CELLS:,.0f} rows × distinct event "
            "times; at this size maximum_likelihood gives nearly the same estimate.",
            pointer="/estimator",
        )


def _check_deletion_size(
    spec: TransformationModelAnalysis, used_rows: UsedRows, risk_sets: RiskSetData
) -> None:
    if (
        spec.diagnostics is None
        or spec.diagnostics.deletion != "exact"
        or spec.model == SHARED_FRAILTY
    ):
        return
    stratum_count = int(risk_sets.jumps.is_stratum_start.sum())
    subjects, clusters = used_rows.subjects, used_rows.clusters
    unit_counts = {
        "cases": len(used_rows),
        "subjects": len(subjects.levels) if subjects else 0,
        "clusters": len(clusters.levels) if clusters else 0,
    }
    unit_count = max(unit_counts[unit] for unit in spec.diagnostic_units)
    max_row_count = max(
        MAX_REFITTED_ROWS / min(REFITS_PER_STRATUM * stratum_count, unit_count),
        MAX_REFITTED_ROWS**0.5,
    )
    if len(risk_sets) > max_row_count:
        raise TooLarge.from_message(
            f"With {stratum_count:,} strata, exact deletion "
            f"is limited to {max_row_count:,.0f} rows; "
            'set "deletion": "one_step".',
            pointer="/diagnostics/deletion",
        )
