"""Case deletion and sensitivity for the contrasts of a `comparison`."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from elengine.analyses.comparison.adjustment import build_weighted_inputs
from elengine.analyses.comparison.estimates import compute_point_contrasts
from elengine.analyses.comparison.prepare import (
    Inputs,
    IntervalInputs,
    build_method,
    prepare_inputs,
)
from elengine.analyses.comparison.request import ComparisonAnalysis, Gray, LogRank, WinProbability
from elengine.analyses.comparison.result import ComparisonDiagnostics, ComparisonResult
from elengine.analyses.comparison.run import run_analysis
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.core.risk import compute_kaplan_meier
from elengine.core.samples import RightCensoredSample
from elengine.families.deletion.run import build_term_fit, run_sensitivity_search
from elengine.families.deletion.unit_influence import build_unit_fields, refit_each_unit
from elengine.families.deletion.units import DeletionUnits
from elengine.families.survival.prepare import find_fitted_rows, to_functional
from elengine.families.survival.request import OneSampleParameter
from elengine.inference.set_deletion import TermFit, UnitChanges
from elengine.models.comparison import deletion as comparison_deletion
from elengine.models.comparison.contrasts import find_common_horizon
from elengine.models.distribution.deletion import CaseDeletion
from elengine.models.distribution.estimation import ParameterEstimate
from elengine.models.estimands.deletion import EstimandDeletion
from elengine.models.hazard.quantile import find_quantile_index

# A group's interval spans about this many standard errors.
INTERVAL_STD_ERRORS = 4


@np.errstate(all="ignore")  # a ratio to 0 is null
def run_with_deletion(inputs: Inputs | IntervalInputs, progress: Progress) -> ComparisonResult:
    """Run the comparison, and add any requested diagnostics."""
    spec = inputs.spec
    if spec.diagnostics is None:
        return run_analysis(inputs, progress)
    assert isinstance(inputs, Inputs)
    result = run_analysis(inputs, progress.create_stage(0, 0.1))
    units, request = DeletionUnits.from_declared(inputs.used_rows), spec.diagnostics.sensitivity
    names = [contrast.group for contrast in result.contrasts]
    estimates = np.array([contrast.estimate for contrast in result.contrasts], float)
    refit_spec = spec.model_copy(update={"diagnostics": None, "id": None})
    refitter = _Refitter(refit_spec, units, result.groups[0].group)
    if spec.deletes_by_refits:
        stage = progress.create_stage(0.1, 0.7 if request else 1)
        indices = np.arange(len(units.frequencies))
        dfbeta = estimates - refit_each_unit(refitter.refit_contrasts, names, indices, stage)
    else:
        dfbeta = _compute_row_dfbeta(inputs, result)
    fields = build_unit_fields(units, dfbeta, lambda indices: estimates - dfbeta[indices])
    if request:
        refitted_dfbeta = dfbeta[:, names.index(request.term)] if spec.deletes_by_refits else None
        fields["sensitivity"] = run_sensitivity_search(
            request,
            spec.confidence,
            units,
            _build_contrast_fit(inputs, result, request.term, refitted_dfbeta),
            partial(refitter.refit_term, request.term),
            progress.create_stage(0.7 if spec.deletes_by_refits else 0.1, 1),
        )
    diagnostics = ComparisonDiagnostics(parameters=names, **fields)
    return result.model_copy(update={"diagnostics": diagnostics})


@dataclass(frozen=True)
class _Refitter:
    """Refits without some of `units`. One that loses the `reference` group has no contrasts."""

    spec: ComparisonAnalysis
    units: DeletionUnits
    reference: str

    @np.errstate(all="ignore")
    def refit_contrasts(self, deleted: IntArray) -> dict[str, float | None]:
        if (inputs := self._prepare_inputs(deleted)) is None:
            return {}
        if not isinstance(parameter := self.spec.parameter, OneSampleParameter):
            contrasts = run_analysis(inputs, NULL_PROGRESS).contrasts
            return {contrast.group: contrast.estimate for contrast in contrasts}
        estimates = compute_point_contrasts(build_weighted_inputs(inputs), parameter)
        pairs = zip(list(inputs.fits)[1:], estimates, strict=True)
        return {group: estimate for group, estimate in pairs if math.isfinite(estimate)}

    def refit_term(self, term: str, deleted: IntArray) -> TermFit | None:
        if (inputs := self._prepare_inputs(deleted)) is None:
            return None
        return _build_contrast_fit(inputs, run_analysis(inputs, NULL_PROGRESS), term, None)

    def _prepare_inputs(self, deleted: IntArray) -> Inputs | None:
        inputs = prepare_inputs(*self.units.delete_units(self.spec, deleted))
        assert isinstance(inputs, Inputs)
        return inputs if next(iter(inputs.fits)) == self.reference else None


@np.errstate(all="ignore")
def _build_contrast_fit(
    inputs: Inputs, result: ComparisonResult, term: str, dfbeta: FloatArray | None
) -> TermFit | None:
    """Return the contrast of the group `term`. `dfbeta` is computed here if it needs no refits."""
    names = [contrast.group for contrast in result.contrasts]
    if term not in names:
        return None
    contrast, changes = result.contrasts[names.index(term)], None
    units = DeletionUnits.from_declared(inputs.used_rows)
    if not inputs.spec.deletes_by_refits:
        dfbeta = _compute_row_dfbeta(inputs, result, is_smoothed=True)[:, names.index(term)]
    if dfbeta is not None:
        frequencies, squares = units.frequencies, np.nan_to_num(dfbeta) ** 2
        codes = np.zeros(len(dfbeta), np.int64) if units.labels else inputs.labels.codes
        # A group of n loses the unit's term of its variance, and the rest grows by 2/n.
        mean_squares = np.bincount(codes, frequencies * squares) / np.bincount(codes, frequencies)
        std_error = math.sqrt(frequencies @ squares)
        std_error_changes = np.nan_to_num((mean_squares[codes] - squares / 2) / std_error)
        changes = UnitChanges(-dfbeta, std_error_changes, std_error)
    return build_term_fit(
        contrast.estimate,
        inputs.spec.null_value,
        contrast.interval,
        contrast.p_value,
        contrast.statistic,
        changes,
    )


def _compute_row_dfbeta(
    inputs: Inputs, result: ComparisonResult, is_smoothed: bool = False
) -> FloatArray:
    """Return each contrast minus its value without each row.

    A row changes only its own group, and not at all if it follows a gap in that group's follow-up.
    """
    spec, codes = inputs.spec, inputs.labels.codes
    contrasts = np.array([contrast.estimate for contrast in result.contrasts], float)
    values = np.array([group.estimate for group in result.groups], float)
    dfbeta = np.zeros((len(codes), len(contrasts)))
    for index, group in enumerate(result.groups):
        rows = np.flatnonzero(codes == inputs.labels.levels.index(group.group))
        rows = rows[find_fitted_rows(inputs.design.sample, inputs.fits[group.group])[rows]]
        sample = inputs.design.sample.select_rows(rows)
        changes = _compute_group_dfbeta(inputs, result, index, sample, is_smoothed)
        if sample.sampling.observation_count == 1:
            changes = np.full(1, np.nan)
        if index > 0:
            dfbeta[rows, index - 1] = changes / (values[0] if spec.contrast == "ratio" else 1)
        elif spec.contrast == "ratio":
            dfbeta[rows] = np.outer(-changes / (values[0] - changes), contrasts)
        else:
            dfbeta[rows] = -changes[:, None]
    dfbeta[np.isinf(dfbeta) | np.isnan(contrasts)] = np.nan
    return dfbeta


def _compute_group_dfbeta(
    inputs: Inputs,
    result: ComparisonResult,
    index: int,
    sample: RightCensoredSample,
    is_smoothed: bool,
) -> FloatArray:
    """Return the DFBETA of each row of `sample` for the parameter of group `index`.

    A quantile moves in steps, which cannot rank rows. With `is_smoothed` it takes the DFBETA of
    survival at the quantile, scaled to the group's interval.
    """
    fits, parameter, group = list(inputs.fits.values()), inputs.spec.parameter, result.groups[index]
    fit, row_count = fits[index], len(sample.time)
    assert not isinstance(parameter, LogRank | Gray)
    if isinstance(parameter, WinProbability):
        return comparison_deletion.compute_win_dfbeta(
            CaseDeletion(sample, fit.risk_table), fit, fits[1 - index], find_common_horizon(fits)
        )
    if group.estimate is None:
        return np.full(row_count, np.nan)
    functional, method = to_functional(parameter), build_method(inputs.spec)
    if functional.type != "quantile":
        if functional.is_mean and functional.time is None:
            functional = replace(functional, time=find_common_horizon(fits))
        estimate = ParameterEstimate(functional, result.support == "free", group.estimate)
        return EstimandDeletion(sample, fit.risk_table, method).compute_dfbeta(estimate)
    deletion, probability = CaseDeletion(sample, fit.risk_table), functional.probability
    if not is_smoothed:
        return group.estimate - comparison_deletion.compute_deleted_quantiles(
            deletion, fit, probability, row_count
        )
    survival = compute_kaplan_meier(fit.risk_table)
    dfbeta = comparison_deletion.compute_survival_dfbeta(
        deletion, len(survival), find_quantile_index(survival, probability)
    )
    lower, upper = (group.interval.lower, group.interval.upper) if group.interval else (None, None)
    width = (upper or fit.risk_table.last_time) - (lower or 0)
    return dfbeta * (width / INTERVAL_STD_ERRORS / (math.sqrt(sample.weights @ dfbeta**2) or 1))
