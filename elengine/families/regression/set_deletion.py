"""Sensitivity and masked outliers of a regression, by refits through the kind's own steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from elengine.columns.frame import Frame
from elengine.contract.results import Interval, Sample
from elengine.core.arrays import IntArray
from elengine.core.errors import Refusal
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.families.deletion.result import UnitName
from elengine.families.deletion.run import build_term_fit, run_sensitivity_search
from elengine.families.deletion.units import DeletionUnits
from elengine.families.regression.diagnostics import TermChanges, TermChangesRequest
from elengine.families.regression.request import (
    DiagnosticUnit,
    RegressionAnalysis,
    RegressionDiagnosticsRequest,
)
from elengine.families.regression.result import MaskedOutliers, RegressionCases, RegressionResult
from elengine.inference.case_measures import OUTLIER_THRESHOLD
from elengine.inference.set_deletion import TermFit

UNIT_NAMES: dict[DiagnosticUnit, UnitName] = {
    "cases": "row",
    "subjects": "subject",
    "clusters": "cluster",
}
# Request fields that add output but do not affect the coefficients.
OPTIONAL_OUTPUT_FIELDS = (
    "id",
    "null",
    "goodness_of_fit",
    "predict",
    "baseline_constraints",
    "proportional_hazards_test",
    "concordance",
)
MAX_OUTLIER_DELETIONS = 50
# The expected number of standard normal deviates beyond a limit: of values, then of event times.
NORMAL_TAIL_COUNT, EARLY_TAIL_COUNT, LATE_TAIL_COUNT = 0.35, 0.85, 0.55
# A smaller sample takes the limits of these sizes.
MIN_LIMIT_SAMPLE_SIZE, MIN_LIMIT_EVENT_COUNT = 100, 40


@dataclass(frozen=True)
class RefittedRegression[Findings: RegressionResult]:
    """A kind's own steps. Its `run_analysis` adds the diagnostics that repeat them."""

    prepare_inputs: Callable[[Any, Frame], Any]
    fit_model: Callable[[Any, Progress], Findings]

    def run_analysis(self, inputs: Any, progress: Progress) -> Findings:
        spec: RegressionAnalysis = inputs.spec
        request = spec.diagnostics
        if request is None or not (request.sensitivity or request.masked_outliers):
            return self.fit_model(inputs, progress)
        result = self.fit_model(inputs, progress.create_stage(0, 0.2))
        if result.diagnostics is None:
            return result
        fields: dict[str, Any] = {}
        cases = result.diagnostics.cases
        if request.masked_outliers and cases and cases.deviate is not None:
            fields["masked_outliers"] = self._find_masked_outliers(
                spec,
                DeletionUnits(inputs.used_rows),
                result.sample,
                cases,
                progress.create_stage(0.2, 0.4),
            )
        if request.sensitivity:
            unit = next(unit for unit in reversed(UNIT_NAMES) if unit in spec.diagnostic_units)
            units = DeletionUnits.from_name(inputs.used_rows, UNIT_NAMES[unit])
            changes_request = TermChangesRequest(
                deletion="one_step",
                units=[unit],
                term=request.sensitivity.term,
                has_sandwich=bool(result.covariance and result.covariance.type != "model_based"),
            )
            refit, refit_with_limits = (
                partial(self._refit_term, spec, item, units, result.reference_levels)
                for item in (
                    changes_request,
                    changes_request.model_copy(update={"has_limits": True}),
                )
            )
            fields["sensitivity"] = run_sensitivity_search(
                request.sensitivity,
                spec.confidence,
                units,
                refit(np.empty(0, np.int64)),
                refit,
                progress.create_stage(0.4, 1),
                refit_with_limits,
            )
        diagnostics = result.diagnostics.model_copy(update=fields)
        return result.model_copy(update={"diagnostics": diagnostics})

    def _refit_model(
        self,
        spec: RegressionAnalysis,
        request: RegressionDiagnosticsRequest,
        units: DeletionUnits,
        deleted: IntArray,
    ) -> Findings:
        updates = {name: None for name in OPTIONAL_OUTPUT_FIELDS if name in type(spec).model_fields}
        spec = spec.model_copy(update={**updates, "diagnostics": request})
        return self.fit_model(
            self.prepare_inputs(*units.delete_units(spec, deleted)), NULL_PROGRESS
        )

    def _refit_term(
        self,
        spec: RegressionAnalysis,
        request: TermChangesRequest,
        units: DeletionUnits,
        reference_levels: dict[str, str],
        deleted: IntArray,
    ) -> TermFit | None:
        """Return the term's fit without `deleted`; None if it loses its level or its reference."""
        result = self._refit_model(spec, request, units, deleted)
        term = next((item for item in result.coefficients if item.name == request.term), None)
        if term is None or result.reference_levels != reference_levels:
            return None
        changes = (
            result.diagnostics.changes if isinstance(result.diagnostics, TermChanges) else None
        )
        return build_term_fit(
            term.estimate, 0.0, term.interval, term.p_value, term.statistic, changes
        )

    def _find_masked_outliers(
        self,
        spec: RegressionAnalysis,
        units: DeletionUnits,
        sample: Sample,
        full_cases: RegressionCases,
        progress: Progress,
    ) -> MaskedOutliers:
        """Delete the most outlying row and refit, until every deviate is within its limits."""
        lower, upper = _compute_deviate_limits(sample)
        request = RegressionDiagnosticsRequest(deletion="one_step", units=["cases"])
        spec = spec.model_copy(update={"inference": "wald"})  # the deviates need no intervals
        deleted, deleted_deviates, is_complete = np.empty(0, np.int64), [], False
        deviates = full_deviates = full_cases.deviate
        while deviates is not None:
            progress(len(deleted) / MAX_OUTLIER_DELETIONS)
            ratios = np.nan_to_num(np.maximum(deviates / lower, deviates / upper))
            index = ratios.argmax()
            is_complete = bool(ratios[index] <= 1)
            if is_complete or len(deleted) == MAX_OUTLIER_DELETIONS:
                break
            deleted = np.append(deleted, units.find_remaining_units(deleted)[index])
            deleted_deviates.append(deviates[index])
            try:
                diagnostics = self._refit_model(spec, request, units, deleted).diagnostics
            except Refusal:
                break
            deviates = diagnostics.cases.deviate if diagnostics and diagnostics.cases else None
        assert full_deviates is not None
        initial_deviates = full_deviates[deleted]
        is_masked = (initial_deviates >= max(lower, -OUTLIER_THRESHOLD)) & (
            initial_deviates <= min(upper, OUTLIER_THRESHOLD)
        )
        masked = np.unique(deleted[is_masked])
        return MaskedOutliers(
            rows=full_cases.row[masked],
            ids=units.get_ids(masked),
            deleted_rows=full_cases.row[deleted],
            deviates=np.array(deleted_deviates, float),
            deviate_limits=Interval(lower=lower, upper=upper),
            is_complete=is_complete,
        )


def _compute_deviate_limits(sample: Sample) -> tuple[float, float]:
    """Return the deviates beyond which `masked_outliers` deletes a row.

    Without covariate effects, a fitted baseline gives the first event a tail probability of 1/n,
    and the last at least 0.56/events. With a larger limit the deletion would never stop.
    """
    size = max(sample.size, MIN_LIMIT_SAMPLE_SIZE)
    lower_tail = upper_tail = NORMAL_TAIL_COUNT / size
    if sample.events is not None:
        lower_tail = LATE_TAIL_COUNT / max(sample.events, MIN_LIMIT_EVENT_COUNT)
        upper_tail = EARLY_TAIL_COUNT / size
    return float(special.ndtri(lower_tail)), -float(special.ndtri(upper_tail))
