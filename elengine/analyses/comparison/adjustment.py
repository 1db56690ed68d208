"""The propensity weighting of a `comparison` with `adjustment`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from elengine.analyses.comparison.adjustment_schemas import (
    IMBALANCE_THRESHOLD,
    AdjustmentRequest,
    AdjustmentResult,
    CovariateBalance,
    GroupHistogram,
    PropensityCoefficient,
    PropensityHistogram,
    UnadjustedContrast,
)
from elengine.analyses.comparison.estimates import compare_estimates
from elengine.analyses.comparison.prepare import AdjustmentData, Inputs, fit_groups
from elengine.analyses.comparison.result import ContrastResult
from elengine.columns.design import INTERCEPT
from elengine.columns.used_rows import MIN_RELATIVE_SAMPLING_WEIGHT
from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode
from elengine.core.arrays import BoolArray
from elengine.core.errors import NotEstimable, Refusal
from elengine.core.progress import NULL_PROGRESS
from elengine.core.samples import Sampling
from elengine.families.survival.calibration import Calibrator
from elengine.families.survival.request import OneSampleParameter
from elengine.families.survival.sampling import build_sample_design
from elengine.inference.reference_distribution import compute_effective_count
from elengine.models.comparison.propensity import (
    PropensityInfluence,
    PropensityWeights,
    compute_standardized_differences,
    fit_propensity_model,
)

HISTOGRAM_BIN_COUNT = 20
MIN_EFFECTIVE_FRACTION = 0.25
# At this effective size, one row has about 90% of the weight of its group.
MIN_EFFECTIVE_SIZE = 1.25
MAX_LISTED_TERMS = 10


@dataclass(frozen=True)
class WeightedGroups:
    """`inputs` with weighted fits, and the fields and warnings that the weighting adds."""

    inputs: Inputs
    effective_sizes: dict[str, float]
    result: AdjustmentResult
    warnings: list[AnalysisWarning]


def weight_groups(inputs: Inputs) -> WeightedGroups:
    """Fit the propensity model, and refit both groups of `inputs` with its weights."""
    request, data = inputs.spec.adjustment, inputs.adjustment_data
    assert request
    assert data
    propensity, group_rows, effective_sizes = _fit_weights(inputs, request, data)
    result = _build_result(request, data, propensity, group_rows, _estimate_unadjusted(inputs))
    return WeightedGroups(
        _refit_groups(inputs, data, propensity, group_rows),
        effective_sizes,
        result,
        list(_build_warnings(inputs, data, result, effective_sizes)),
    )


def build_weighted_inputs(inputs: Inputs) -> Inputs:
    """Return the `inputs` of `weight_groups` alone; without `adjustment` they are unchanged."""
    request, data = inputs.spec.adjustment, inputs.adjustment_data
    if request is None or data is None:
        return inputs
    propensity, group_rows, _ = _fit_weights(inputs, request, data)
    return _refit_groups(inputs, data, propensity, group_rows)


def _fit_weights(
    inputs: Inputs, request: AdjustmentRequest, data: AdjustmentData
) -> tuple[PropensityWeights, dict[str, slice], dict[str, float]]:
    """Return the propensity weights, and each group's rows and effective size."""
    boundary = int(data.labels.codes.searchsorted(1))
    rows_by_level = dict(
        zip(data.labels.levels, (slice(boundary), slice(boundary, None)), strict=True)
    )
    group_rows = {level: rows_by_level[level] for level in inputs.fits}
    is_treated = data.labels.codes != data.labels.levels.index(next(iter(inputs.fits)))
    matrix = np.column_stack([np.ones(len(is_treated)), data.centered_covariates])
    model = fit_propensity_model(matrix, is_treated, inputs.design.sample.sampling)
    if model.is_infinite is not None:
        raise _build_separation_error(data, boundary, model.is_infinite[1:])
    propensity = PropensityWeights(model, request.method)
    weights = propensity.weights
    effective_sizes = {
        level: compute_effective_count(weights[rows]) for level, rows in group_rows.items()
    }
    for level, size in effective_sizes.items():
        if size < MIN_EFFECTIVE_SIZE and inputs.sizes[level] > 1:
            raise NotEstimable.from_message(
                f"One patient has nearly all the weight of group '{level}' (effective size under "
                f"{MIN_EFFECTIVE_SIZE}). Check the covariates for outliers, or use the method "
                "overlap.",
                pointer="/adjustment",
            )
    return propensity, group_rows, effective_sizes


def _build_separation_error(data: AdjustmentData, boundary: int, is_infinite: BoolArray) -> Refusal:
    """Name the terms that separate the groups alone, or else those with infinite coefficients.

    Under complete separation every coefficient is infinite. The second group starts at the row
    `boundary`.
    """
    first, second = np.split(data.centered_covariates, [boundary])
    is_separating = (first.max(axis=0) <= second.min(axis=0)) | (
        second.max(axis=0) <= first.min(axis=0)
    )
    names = set(compress(data.names, is_separating if is_separating.any() else is_infinite))
    return NotEstimable.from_message(
        f"The groups are separated by {_list_terms(names, data)}: some patients have no "
        "counterpart in the other group, so no weights can balance them. Merge or remove these "
        'terms, or use "where" to keep patients who could be in either group.',
        pointer="/adjustment/covariates",
    )


def _estimate_unadjusted(inputs: Inputs) -> ContrastResult:
    parameter = inputs.spec.parameter
    assert isinstance(parameter, OneSampleParameter)
    calibrator = Calibrator(inputs.design, inputs.spec.calibration == "f")
    comparison = compare_estimates(
        inputs, parameter, calibrator, NULL_PROGRESS, has_group_limits=False
    )
    return comparison.contrasts[0]


def _refit_groups(
    inputs: Inputs,
    data: AdjustmentData,
    propensity: PropensityWeights,
    group_rows: dict[str, slice],
) -> Inputs:
    """Return `inputs` with weighted fits, whose influence allows for estimating `propensity`."""
    spec, weights = inputs.spec, propensity.weights.copy()
    for rows in group_rows.values():  # risk sets would lose a smaller weight to rounding
        weights[rows] = np.maximum(
            weights[rows] / weights[rows].max(), MIN_RELATIVE_SAMPLING_WEIGHT
        )
    sampling = Sampling(weights, "sampling", inputs.design.sample.sampling.cluster_codes)
    design = build_sample_design(
        spec.model_copy(update={"covariance": spec.covariance or "corrected_sandwich"}),
        data.used_rows,
        replace(inputs.design.sample, sampling=sampling),
    )
    fits, corrections = fit_groups(spec, design, data.labels), np.empty(len(weights))
    for level, rows in group_rows.items():
        influence = fits[level].influence
        assert influence
        corrections[rows] = influence.row_weights / influence.sample.weights
        fits[level].influence = PropensityInfluence(
            **vars(influence),
            propensity=propensity,
            rows=rows,
            all_unit_codes=design.unit_codes,
            all_corrections=corrections,
        )
    return replace(inputs, design=design, fits={level: fits[level] for level in group_rows})


def _build_result(
    request: AdjustmentRequest,
    data: AdjustmentData,
    propensity: PropensityWeights,
    group_rows: dict[str, slice],
    unadjusted: ContrastResult,
) -> AdjustmentResult:
    model = propensity.model
    coefficients = model.coefficients.copy()
    coefficients[0] -= coefficients[1:] @ data.covariate_means
    differences = compute_standardized_differences(
        data.centered_covariates,
        list(group_rows.values()),
        [model.objective.weights, propensity.weights],
    )
    bin_indices = np.minimum(
        model.propensities * HISTOGRAM_BIN_COUNT, HISTOGRAM_BIN_COUNT - 1
    ).astype(np.int64)
    return AdjustmentResult(
        method=request.method,
        coefficients=[
            PropensityCoefficient(name=name, estimate=estimate)
            for name, estimate in zip([INTERCEPT, *data.names], coefficients.tolist(), strict=True)
        ],
        balance=[
            CovariateBalance(
                name=name,
                standardized_difference_before=before,
                standardized_difference_after=after,
            )
            for name, (before, after) in zip(data.names, differences.T.tolist(), strict=True)
        ],
        unadjusted=UnadjustedContrast(estimate=unadjusted.estimate, interval=unadjusted.interval),
        propensity_histogram=PropensityHistogram(
            edges=np.arange(HISTOGRAM_BIN_COUNT + 1) / HISTOGRAM_BIN_COUNT,
            groups=[
                GroupHistogram(
                    group=level,
                    counts=np.bincount(bin_indices[rows], minlength=HISTOGRAM_BIN_COUNT),
                )
                for level, rows in group_rows.items()
            ],
        ),
    )


def _build_warnings(
    inputs: Inputs,
    data: AdjustmentData,
    result: AdjustmentResult,
    effective_sizes: dict[str, float],
) -> Iterator[AnalysisWarning]:
    if imbalanced_names := {
        entry.name
        for entry in result.balance
        if abs(entry.standardized_difference_after or 0) > IMBALANCE_THRESHOLD
    }:
        yield AnalysisWarning(
            code=WarningCode.RESIDUAL_IMBALANCE,
            message=f"After weighting, the groups still differ by over {IMBALANCE_THRESHOLD} "
            f"standard deviations in {_list_terms(imbalanced_names, data)}, so some confounding "
            "remains. The method overlap balances every term.",
        )
    for level, size in effective_sizes.items():
        if size < MIN_EFFECTIVE_FRACTION * inputs.sizes[level]:
            yield AnalysisWarning(
                code=WarningCode.EXTREME_WEIGHTS,
                message=f"The groups overlap poorly: after weighting, the {inputs.sizes[level]:,} "
                f"patients of group '{level}' count as only {size:,.0f}. The result rests on "
                "few patients, and may not apply to the others.",
            )


def _list_terms(names: set[str], data: AdjustmentData) -> str:
    """Quote `names` in the order of the design, or every term if `names` is empty."""
    listed_names = [name for name in data.names if name in names] or data.names
    suffix = " and more" * (len(listed_names) > MAX_LISTED_TERMS)
    return ", ".join(f"'{name}'" for name in listed_names[:MAX_LISTED_TERMS]) + suffix
