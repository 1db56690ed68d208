"""Validation of a `comparison` request against its data."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.comparison.request import ComparisonAnalysis, Gray, LogRank, WinProbability
from elengine.columns.cells import Labels
from elengine.columns.design import Covariates, center_columns, read_covariates, require_full_rank
from elengine.columns.frame import Frame
from elengine.columns.outcomes import summarize_outcome
from elengine.columns.rows import Rows
from elengine.columns.shared_levels import find_reference_index
from elengine.columns.used_rows import UsedRows
from elengine.contract.results import Sample
from elengine.core.arrays import FloatArray, IntArray, group_indices_by_code
from elengine.core.errors import InvalidData, InvalidSpecification, NotEstimable, TooLarge
from elengine.core.risk import RiskTable
from elengine.core.samples import IntervalCensoredSample, RightCensoredSample
from elengine.families.deletion.run import check_term
from elengine.families.deletion.units import DeletionUnits
from elengine.families.survival.prepare import (
    fit_product_limit,
    read_censored_sample,
    require_support,
    to_functional,
)
from elengine.families.survival.sampling import (
    INTERVAL_CENSORED_CONDITION,
    SANDWICH_CONDITION,
    SampleDesign,
    build_sample_design,
    reject_options,
)
from elengine.models.distribution.functionals import Functional
from elengine.models.distribution.product_limit import ProductLimitFit
from elengine.models.estimands.single import InferenceMethod

MAX_GROUPS = 100
# Limit on units × rows, where deletion refits once for each unit.
MAX_REFITTED_ROWS = 25_000_000
INTERVAL_PARAMETERS = ("survival", "restricted_mean", "log_rank")
# A log-rank test stores one weight per group and event time.
MAX_LOG_RANK_WEIGHTS = 20_000_000
# Gray's variance takes one weight per pair of groups and event time.
MAX_GRAY_WEIGHTS = 100_000_000


@dataclass(frozen=True)
class AdjustmentData:
    """The group labels and design columns of a propensity model, in order of group and time."""

    used_rows: UsedRows
    labels: Labels
    names: list[str]
    centered_covariates: FloatArray
    covariate_means: FloatArray


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `comparison` analysis.

    `fits` has the reference group first, then the other groups in sorted order.
    """

    spec: ComparisonAnalysis
    fits: dict[str, ProductLimitFit]
    sizes: dict[str, int]
    design: SampleDesign
    sample: Sample
    adjustment_data: AdjustmentData | None
    used_rows: UsedRows
    # The group of each used row.
    labels: Labels


@dataclass(frozen=True)
class IntervalInputs:
    """Validated inputs with left- or interval-censored rows. The reference group has code 0."""

    spec: ComparisonAnalysis
    censored_sample: IntervalCensoredSample
    group_codes: IntArray
    group_labels: list[str]
    sample: Sample


def prepare_inputs(spec: ComparisonAnalysis, frame: Frame) -> Inputs | IntervalInputs:
    """Validate `spec` against `frame` and return one fit per group."""
    rows = Rows(frame, spec)
    labels = rows.read_labels(spec.group)
    covariates = read_covariates(rows, spec.adjustment.covariates) if spec.adjustment else None
    used_rows, censored_sample = read_censored_sample(rows, spec.outcome, spec.start_time)
    labels = row_labels = used_rows.take_labels(labels)
    reference_index = find_reference_index(frame, spec.group, labels, spec.reference, "/reference")
    _check_levels(spec, labels.levels)
    _check_diagnostics(spec, used_rows, labels.levels, reference_index)
    if isinstance(censored_sample, IntervalCensoredSample):
        return _prepare_interval_inputs(spec, used_rows, censored_sample, labels, reference_index)
    sizes, adjustment_data = _count_group_sizes(used_rows, labels), None
    if covariates:
        # Each group is fitted twice, and both fits are much faster on sorted rows.
        order = censored_sample.time.argsort()
        order = order[labels.codes[order].astype(np.int8).argsort(kind="stable")]
        censored_sample, labels = censored_sample.select_rows(order), labels.take(order)
        adjustment_data = _build_adjustment_data(covariates, used_rows, labels, order)
    design = build_sample_design(spec, used_rows, censored_sample, spec.is_count, labels.codes)
    if design.units and spec.parameter.type in ("quantile", "win_probability"):
        reject_options({"parameter": f"A comparison by {spec.parameter.type}"}, SANDWICH_CONDITION)
    fits = fit_groups(spec, design, Labels(labels.codes[design.row_indices], labels.levels))
    reference_level = labels.levels[reference_index]
    fits = {reference_level: fits[reference_level]} | fits
    require_support(spec.support, [fit.risk_table for fit in fits.values()])
    _check_parameter(spec, censored_sample, [fit.full_table for fit in fits.values()])
    return Inputs(
        spec,
        fits,
        sizes,
        design,
        summarize_outcome(used_rows, censored_sample),
        adjustment_data,
        used_rows,
        row_labels,
    )


def build_method(spec: ComparisonAnalysis) -> InferenceMethod:
    """Return the inference settings of `spec`, with the likelihood that its parameter implies."""
    likelihood = "hazard_poisson" if spec.is_count else spec.likelihood
    if spec.parameter.type == "cumulative_hazard" and likelihood == "distribution":
        likelihood = "hazard_binomial"
    return InferenceMethod(spec.confidence, likelihood, spec.support)


def _prepare_interval_inputs(
    spec: ComparisonAnalysis,
    used_rows: UsedRows,
    censored_sample: IntervalCensoredSample,
    labels: Labels,
    reference_index: int,
) -> IntervalInputs:
    parameter = spec.parameter
    unsupported_options: dict[str, object] = {
        "parameter": parameter.type not in INTERVAL_PARAMETERS
        and f"The parameter {parameter.type}, unlike {', '.join(INTERVAL_PARAMETERS)},",
        "parameter/weight": getattr(parameter, "weight", None) == "gehan" and "The weight gehan",
        "contrast": spec.contrast == "ratio" and "A ratio",
        "likelihood": spec.likelihood != "distribution" and f"The likelihood {spec.likelihood}",
        "support": spec.support == "free" and "Free support",
    }
    reject_options(unsupported_options, INTERVAL_CENSORED_CONDITION)
    order = sorted(range(len(labels.levels)), key=lambda index: index != reference_index)
    return IntervalInputs(
        spec,
        censored_sample,
        np.argsort(order)[labels.codes],
        [labels.levels[index] for index in order],
        summarize_outcome(used_rows, censored_sample),
    )


def _build_adjustment_data(
    covariates: Covariates, used_rows: UsedRows, labels: Labels, order: IntArray
) -> AdjustmentData:
    design = covariates.build_design(used_rows, intercept=False)
    centered_covariates, means = center_columns(
        design.matrix.take(order, axis=0), np.ones(len(used_rows))
    )
    require_full_rank(design.names, centered_covariates)
    return AdjustmentData(used_rows, labels, design.names, centered_covariates, means)


def _count_group_sizes(used_rows: UsedRows, labels: Labels) -> dict[str, int]:
    """Return each group's number of subjects, or of observations if the analysis names none."""
    codes, counts = labels.codes, used_rows.sampling.observation_counts
    if used_rows.subjects is not None:
        group_count = len(labels.levels)
        codes = np.unique(used_rows.subjects.codes * group_count + codes) % group_count
        counts = np.ones(len(codes))
    return dict(zip(labels.levels, map(round, np.bincount(codes, counts).tolist()), strict=True))


def _check_diagnostics(
    spec: ComparisonAnalysis, used_rows: UsedRows, levels: list[str], reference_index: int
) -> None:
    if spec.diagnostics is None:
        return
    if request := spec.diagnostics.sensitivity:
        check_term(request, levels[:reference_index] + levels[reference_index + 1 :])
    if not spec.deletes_by_refits:
        return
    unit_count = len(DeletionUnits.from_declared(used_rows).frequencies)
    if unit_count * len(used_rows) > MAX_REFITTED_ROWS:
        raise TooLarge.from_message(
            f"With these options, diagnostics need {unit_count:,} refits of {len(used_rows):,} "
            f"rows; the limit is {MAX_REFITTED_ROWS:,} rows in all.",
            pointer="/diagnostics",
        )


def _check_levels(spec: ComparisonAnalysis, levels: list[str]) -> None:
    message_prefix = f"Column '{spec.group}' has {len(levels):,} level{'s' * (len(levels) > 1)}"
    if len(levels) > 2 and spec.adjustment:
        message = f'{message_prefix}; adjustment needs two groups, so choose them with "where".'
        raise InvalidSpecification.from_message(message, pointer="/adjustment", column=spec.group)
    if len(levels) > MAX_GROUPS:
        message = f"{message_prefix}; a comparison takes at most {MAX_GROUPS} groups."
        raise TooLarge.from_message(message, pointer="/group", column=spec.group)
    if len(levels) < 2:
        message = f"{message_prefix} among the rows used; a comparison needs at least two groups."
        raise InvalidData.from_message(message, pointer="/group", column=spec.group)
    if len(levels) > 2 and spec.parameter.type == "win_probability":
        message = (
            f'{message_prefix}; the win probability needs two groups, so choose them with "where".'
        )
        raise InvalidData.from_message(message, pointer="/group", column=spec.group)


def _list_functionals(spec: ComparisonAnalysis) -> list[Functional]:
    """Return what each group must determine. The win probability needs all that a mean does."""
    if isinstance(spec.parameter, LogRank | Gray):
        return []
    if isinstance(spec.parameter, WinProbability):
        return [Functional("mean")]
    return [to_functional(spec.parameter)]


def fit_groups(
    spec: ComparisonAnalysis, design: SampleDesign, labels: Labels
) -> dict[str, ProductLimitFit]:
    """Return the fit of each level of `labels`, which has one code for each row of `design`."""
    group_row_indices = group_indices_by_code(labels.codes)
    functionals, method = _list_functionals(spec), InferenceMethod(spec.confidence, spec.likelihood)
    fits = {}
    for level, row_indices in zip(labels.levels, group_row_indices, strict=True):
        try:
            fits[level] = fit_product_limit(
                design.select_rows(row_indices), spec.start_time, functionals, method
            )
        except NotEstimable as error:
            raise NotEstimable.from_message(
                f"Group '{level}': {error.message}", pointer=error.error_details[0].pointer
            ) from None
    return fits


def _check_parameter(
    spec: ComparisonAnalysis, censored_sample: RightCensoredSample, risk_tables: list[RiskTable]
) -> None:
    parameter_type = spec.parameter.type
    if parameter_type == "quantile" and spec.contrast == "ratio" and censored_sample.time.min() < 0:
        message = "A ratio of quantiles needs values that are not negative; use a difference."
        raise InvalidData.from_message(message, pointer="/contrast")
    weight_count = len(risk_tables) * sum(len(risk_table.times) for risk_table in risk_tables)
    if parameter_type == "gray" and len(risk_tables) * weight_count > MAX_GRAY_WEIGHTS:
        raise TooLarge.from_message(
            f"Gray's test takes at most {MAX_GRAY_WEIGHTS:,} for the squared number of groups "
            "times the number of event times; merge groups, or round the times.",
            pointer="/group",
        )
    if parameter_type == "log_rank" and weight_count > MAX_LOG_RANK_WEIGHTS:
        raise TooLarge.from_message(
            f"A log-rank test takes at most {MAX_LOG_RANK_WEIGHTS:,} for the number of groups "
            "times the number of event times; merge groups, or round the times.",
            pointer="/group",
        )
