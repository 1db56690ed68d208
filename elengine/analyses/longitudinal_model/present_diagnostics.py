"""Findings, tables and index plots for outlying and influential subjects and visits."""

from typing import Any

import numpy as np

from elengine.analyses.longitudinal_model.result import (
    LongitudinalDiagnostics,
    PerturbationInfluence,
    SubjectDiagnostics,
    VisitDiagnostics,
)
from elengine.core.arrays import FloatArray, IntArray
from elengine.inference.influence import find_largest_indices
from elengine.presentation.formatting import (
    build_cases_table,
    build_diagnostic_columns,
    build_most_influential_table,
    format_number,
)
from elengine.presentation.types import Cells, IndexPlot, Plot, Table

# Limits the outliers listed in a finding; the tables list all of them.
MAX_LISTED_OUTLIERS = 10
PERTURBATION_LABELS = {
    "case_weight": "weight",
    "error_variance": "error variance",
    "response": "measured values",
    "random_effect": "random effects' variance",
}


def describe_diagnostics(
    diagnostics: LongitudinalDiagnostics, significance_level: float, time_label: str
) -> list[str]:
    """Describe the outliers at `significance_level`, and the most influential subjects."""
    sentences = []
    if subjects := diagnostics.subjects:
        outlier_labels = [
            f"subject {subjects.subject[subject_index]}"
            for subject_index in _find_outlier_indices(subjects, significance_level)
        ]
        sentences.append(
            _describe_outliers("subject", outlier_labels, subjects, significance_level)
        )
        if subjects.cook_distance is not None:
            sentences += _describe_most_influential_subject(
                subjects, subjects.cook_distance, "the covariate effects"
            )
        sentences += _describe_most_influential_subject(
            subjects, subjects.curve_cook_distance, "the time course"
        )
        if undefined_count := int(np.isnan(subjects.outlier_statistic).sum()):
            sentences.append(
                f"No deletion values exist for {undefined_count:,} "
                f"subject{'s' * (undefined_count > 1)} without whom "
                "a coefficient could not be estimated."
            )
    if cases := diagnostics.cases:
        outlier_labels = [
            _format_visit_label(cases, case_index, time_label)
            for case_index in _find_outlier_indices(cases, significance_level)
        ]
        sentences.append(
            _describe_outliers("measurement", outlier_labels, cases, significance_level)
        )
    return sentences


def _find_outlier_indices(
    units: SubjectDiagnostics | VisitDiagnostics, significance_level: float
) -> IntArray:
    """Return the indices of up to `MAX_LISTED_OUTLIERS` outliers, most significant first."""
    is_outlier = units.outlier_adjusted_p_value < significance_level
    # Extreme outliers' p-values all underflow to 0, so those are ordered by their statistic.
    absolute_statistics = np.abs(
        units.standardized_residual
        if isinstance(units, VisitDiagnostics)
        else units.outlier_statistic
    )
    sort_keys = np.where(units.outlier_p_value > 0, -units.outlier_p_value, absolute_statistics)
    return find_largest_indices(np.where(is_outlier, sort_keys, np.nan), MAX_LISTED_OUTLIERS)


def _describe_outliers(
    unit_name: str,
    outlier_labels: list[str],
    units: SubjectDiagnostics | VisitDiagnostics,
    significance_level: float,
) -> str:
    outlier_count = int(np.count_nonzero(units.outlier_adjusted_p_value < significance_level))
    test_description = f"as an outlier (adjusted p < {significance_level:g})"
    if outlier_count == 0:
        return f"No {unit_name} stands out {test_description}."
    prefix = (
        f"One {unit_name} stands"
        if outlier_count == 1
        else f"{outlier_count:,} {unit_name}s each stand"
    )
    overflow_suffix = f"; and {outlier_count - len(outlier_labels):,} more" * (
        outlier_count > len(outlier_labels)
    )
    return f"{prefix} out {test_description}: {'; '.join(outlier_labels)}{overflow_suffix}."


def _describe_most_influential_subject(
    subjects: SubjectDiagnostics, distances: FloatArray, target: str
) -> list[str]:
    return [
        f"Leaving out subject {subjects.subject[index]} would change {target} most "
        f"(Cook distance {format_number(distances[index], 3)})."
        for index in find_largest_indices(distances, 1)
    ]


def _format_visit_label(cases: VisitDiagnostics, index: int, time_label: str) -> str:
    row_label = f"row {cases.row[index]}" + (f", {cases.id[index]}" if cases.id else "")
    subject_label = f"subject {cases.subject[index]}, " if cases.subject else ""
    return f"{row_label} ({subject_label}{time_label} {format_number(cases.time[index])})"


def build_diagnostic_tables(
    diagnostics: LongitudinalDiagnostics, coefficient_names: list[str]
) -> list[Table]:
    """Return the diagnostic tables.

    Local influence columns are added to the subject or case table, according to their unit.
    """
    subject_columns = (
        build_diagnostic_columns(diagnostics.subjects, coefficient_names)
        if diagnostics.subjects
        else {}
    )
    case_columns = build_diagnostic_columns(diagnostics.cases) if diagnostics.cases else {}
    for influence in diagnostics.local_influence:
        (case_columns if influence.unit == "case" else subject_columns).update(
            _build_local_influence_columns(influence)
        )
    tables = []
    if diagnostics.most_influential:
        tables.append(build_most_influential_table(diagnostics.most_influential, coefficient_names))
    if subject_columns:
        tables.append(
            Table("subjects", "Diagnostics of each subject", subject_columns, in_report=False)
        )
    return [*tables, build_cases_table(case_columns)] if case_columns else tables


def _deduplicate_local_influence(
    diagnostics: LongitudinalDiagnostics,
) -> list[PerturbationInfluence]:
    return list(
        {
            (influence.scheme, influence.unit): influence
            for influence in diagnostics.local_influence
        }.values()
    )


def _build_local_influence_columns(influence: PerturbationInfluence) -> dict[str, Cells]:
    identifier_columns = {"subject": influence.subject, "row": influence.row}
    columns: dict[str, Cells] = {
        name: values for name, values in identifier_columns.items() if values is not None
    }
    curvatures_by_block = {
        "all": influence.all,
        "coefficients": influence.coefficients,
        "curve": influence.curve,
    }
    for name, curvatures in curvatures_by_block.items():
        if curvatures:
            prefix = f"{influence.scheme}_{name}"
            columns |= {
                f"{prefix}_curvature": curvatures.curvature,
                f"{prefix}_direction": curvatures.direction,
            }
    return columns


def _format_local_influence_title(influence: PerturbationInfluence) -> str:
    unit = "measurement" if influence.unit == "case" else "subject"
    target = "value" if (influence.scheme, unit) == ("response", "measurement") else None
    return f"Local influence of each {unit}'s {target or PERTURBATION_LABELS[influence.scheme]}"


def build_diagnostic_plots(
    diagnostics: LongitudinalDiagnostics, significance_level: float
) -> list[Plot]:
    """Return index plots of the outlier tests, deletion diagnostics and local influence."""
    plots: list[Plot] = []
    if subjects := diagnostics.subjects:
        plots += _build_subject_plots(subjects, significance_level)
    if cases := diagnostics.cases:
        plots += _build_case_plots(cases, significance_level)
    for influence in _deduplicate_local_influence(diagnostics):
        curvatures_by_target = {
            "the covariate effects": influence.coefficients,
            "the time course": influence.curve,
        }
        plots += [
            _build_index_plot(
                f"{_format_local_influence_title(influence)} on {target}",
                "Normal curvature",
                curvatures.curvature,
                influence.subject,
                influence.row,
                caption=(
                    f"The maximum curvature is {format_number(curvatures.maximum_curvature, 3)}."
                ),
            )
            for target, curvatures in curvatures_by_target.items()
            if curvatures
        ]
    return plots


def _build_subject_plots(subjects: SubjectDiagnostics, significance_level: float) -> list[Plot]:
    distances_by_target = {
        "the covariate effects": subjects.cook_distance,
        "the time course": subjects.curve_cook_distance,
    }
    outlier_plot = _build_index_plot(
        "Outlier test of each subject",
        "χ² statistic for each visit",
        subjects.outlier_statistic / subjects.rows,
        subjects.subject,
        flagged=subjects.outlier_adjusted_p_value < significance_level,
        caption="A typical subject lies near 1.",
    )
    return [outlier_plot] + [
        _build_index_plot(
            f"Influence of each subject on {target}",
            "Cook distance",
            cook_distances,
            subjects.subject,
        )
        for target, cook_distances in distances_by_target.items()
        if cook_distances is not None
    ]


def _build_case_plots(cases: VisitDiagnostics, significance_level: float) -> list[Plot]:
    measures = {
        ("the covariate effects", "Cook distance"): cases.cook_distance,
        ("the time course", "Shift in standard errors"): cases.curve_dfit,
    }
    outlier_plot = _build_index_plot(
        "Outlier test of each measurement",
        "Standardised residual",
        cases.standardized_residual,
        cases.id,
        cases.row,
        flagged=cases.outlier_adjusted_p_value < significance_level,
    )
    return [outlier_plot] + [
        _build_index_plot(
            f"Influence of each measurement on {target}", label, values, cases.id, cases.row
        )
        for (target, label), values in measures.items()
        if values is not None
    ]


def _build_index_plot(
    title: str,
    y_label: str,
    values: FloatArray,
    point_labels: list[str] | None,
    row_numbers: IntArray | None = None,
    **options: Any,
) -> Plot:
    """Return a plot of `values` against `row_numbers`, or against subject order if that is None."""
    x_label = "Subject, in order of first appearance" if row_numbers is None else "Row"
    positions = np.arange(1, len(values) + 1) if row_numbers is None else row_numbers
    return IndexPlot(title, x_label, y_label, positions, values, point_labels, **options)
