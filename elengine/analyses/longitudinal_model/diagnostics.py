"""Deletion diagnostics, outlier tests and local influence, labelled by row and subject."""

import numpy as np
from scipy import special

from elengine.analyses.longitudinal_model.request import (
    LongitudinalDiagnosticsRequest,
    Perturbation,
)
from elengine.analyses.longitudinal_model.result import (
    InfluentialVisit,
    LongitudinalDiagnostics,
    NormalCurvatures,
    PerturbationInfluence,
    SubjectDiagnostics,
    VisitDiagnostics,
)
from elengine.core.arrays import FloatArray
from elengine.core.progress import Progress
from elengine.families.longitudinal.prepare import Measurements
from elengine.inference.influence import find_largest_indices
from elengine.models.longitudinal.deletion import (
    CaseDeletion,
    SubjectDeletion,
    compute_case_deletion,
    compute_subject_deletion,
)
from elengine.models.longitudinal.local_influence import Curvatures, compute_local_influence
from elengine.models.longitudinal.mixed import MixedFit


def compute_diagnostics(
    request: LongitudinalDiagnosticsRequest,
    measurements: Measurements,
    fit: MixedFit,
    progress: Progress,
) -> LongitudinalDiagnostics:
    """Return the deletion and local influence diagnostics of `fit` that `request` selects."""
    cases, subjects, influential_visits, local_influences = None, None, [], []
    if "cases" in request.units:
        deletion = compute_case_deletion(fit.standardized_fit, progress.create_stage(0, 0.3))
        cases = _build_visit_diagnostics(measurements, deletion)
        influential_visits = _find_most_influential_visits(
            cases, fit.compute_coefficients().values, deletion.dfbeta
        )
    if "subjects" in request.units:
        subjects = _build_subject_diagnostics(
            measurements,
            compute_subject_deletion(fit.standardized_fit, progress.create_stage(0.3, 0.6)),
        )
    if requested_perturbations := request.local_influence:
        perturbations = [
            (perturbation.scheme, perturbation.unit) for perturbation in requested_perturbations
        ]
        curvatures = compute_local_influence(
            fit.standardized_fit, perturbations, progress.create_stage(0.6, 1)
        )
        local_influences = [
            _build_perturbation_influence(measurements, *pair)
            for pair in zip(requested_perturbations, curvatures, strict=True)
        ]
    return LongitudinalDiagnostics(
        cases=cases,
        subjects=subjects,
        most_influential=influential_visits,
        local_influence=local_influences,
    )


def _apply_bonferroni_correction(p_values: FloatArray) -> FloatArray:
    return np.minimum(len(p_values) * p_values, 1)


def _build_visit_diagnostics(
    measurements: Measurements, deletion: CaseDeletion
) -> VisitDiagnostics:
    visits = measurements.visits
    p_values = 2 * special.ndtr(-np.abs(deletion.standardized_residual))
    return VisitDiagnostics(
        row=measurements.used_rows.get_row_numbers(),
        id=measurements.used_rows.get_ids(),
        subject=measurements.subject_labels
        and measurements.get_subject_names(visits.subject_codes),
        time=visits.distinct_times[visits.time_indices],
        fitted=visits.response - deletion.residual,
        residual=deletion.residual,
        standardized_residual=deletion.standardized_residual,
        leverage=deletion.leverage,
        marginal_leverage=deletion.marginal_leverage,
        cook_distance=deletion.cook_distance if measurements.covariate_names else None,
        curve_dfit=deletion.curve_dfit,
        outlier_p_value=p_values,
        outlier_adjusted_p_value=_apply_bonferroni_correction(p_values),
    )


def _find_most_influential_visits(
    cases: VisitDiagnostics, estimates: FloatArray, dfbeta: FloatArray
) -> list[InfluentialVisit]:
    cook_distances = cases.cook_distance
    return [
        InfluentialVisit(
            row=cases.row[index],
            id=cases.id[index] if cases.id else None,
            subject=cases.subject[index] if cases.subject else None,
            time=cases.time[index],
            cook_distance=None if cook_distances is None else cook_distances[index],
            curve_dfit=cases.curve_dfit[index],
            estimates_without=(estimates - dfbeta[index]).tolist(),
        )
        for index in find_largest_indices(
            cases.curve_dfit if cook_distances is None else cook_distances
        ).tolist()
    ]


def _build_subject_diagnostics(
    measurements: Measurements, deletion: SubjectDeletion
) -> SubjectDiagnostics:
    visit_counts = np.bincount(measurements.visits.subject_codes)
    p_values = special.chdtrc(visit_counts, deletion.outlier_statistic)
    return SubjectDiagnostics(
        subject=measurements.get_subject_names(np.arange(len(visit_counts))),
        rows=visit_counts,
        dfbeta=deletion.dfbeta,
        cook_distance=deletion.cook_distance if measurements.covariate_names else None,
        curve_cook_distance=deletion.curve_cook_distance,
        outlier_statistic=deletion.outlier_statistic,
        outlier_p_value=p_values,
        outlier_adjusted_p_value=_apply_bonferroni_correction(p_values),
    )


def _build_perturbation_influence(
    measurements: Measurements, perturbation: Perturbation, block_curvatures: list[Curvatures]
) -> PerturbationInfluence:
    joint_curvatures, coefficient_curvatures, curve_curvatures = (
        NormalCurvatures(**vars(curvatures)) for curvatures in block_curvatures
    )
    is_case_level = perturbation.unit == "case"
    return PerturbationInfluence(
        scheme=perturbation.scheme,
        unit=perturbation.unit,
        subject=None
        if is_case_level
        else measurements.get_subject_names(np.arange(measurements.visits.subject_count)),
        row=measurements.used_rows.get_row_numbers() if is_case_level else None,
        all=joint_curvatures,
        coefficients=coefficient_curvatures if measurements.covariate_names else None,
        curve=curve_curvatures,
    )
