"""Validation of a `transformation_model` request whose rows are left- or interval-censored."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.transformation_model.calibration import reject_model_based_options
from elengine.analyses.transformation_model.prediction_rows import (
    PredictionData,
    parse_prediction_rows,
)
from elengine.analyses.transformation_model.request import TransformationModelAnalysis
from elengine.columns.cells import Labels
from elengine.columns.design import Design, get_reference_levels, require_full_rank
from elengine.columns.frame import Frame
from elengine.columns.used_rows import UsedRows
from elengine.contract.methods import CovarianceName
from elengine.contract.results import Sample
from elengine.core.errors import NotEstimable
from elengine.core.samples import IntervalCensoredSample
from elengine.families.regression.prepare import check_request
from elengine.families.regression.terms import Term, list_terms
from elengine.families.survival.sampling import reject_options
from elengine.models.interval_regression.layout import LevelLayout, build_level_layout

INTERVAL_MODELS = ("cox", "proportional_odds")


@dataclass(frozen=True)
class IntervalInputs:
    """Validated inputs of an interval-censored regression."""

    spec: TransformationModelAnalysis
    used_rows: UsedRows
    sample: Sample
    layout: LevelLayout
    design: Design
    reference_levels: dict[str, str]
    strata: Labels | None
    prediction_data: PredictionData | None
    covariance: CovarianceName

    @property
    def coefficient_names(self) -> list[str]:
        return self.design.names

    @property
    def terms(self) -> list[Term]:
        return list_terms(self.design)


def prepare_interval_inputs(
    spec: TransformationModelAnalysis,
    frame: Frame,
    used_rows: UsedRows,
    sample: IntervalCensoredSample,
    designs: tuple[Design, Design],
    strata: Labels | None,
) -> IntervalInputs:
    """Return the inputs for `sample`. `designs` are those of the covariates and the scale."""
    spec, design = spec.resolve_deletion(is_interval_censored=True), designs[0]
    _reject_unsupported_options(spec)
    covariance = spec.covariance or "model_based"
    if covariance != "model_based":
        reject_model_based_options(spec, covariance)
    check_request(spec, design.names, len(used_rows))
    layout = build_level_layout(sample, strata.codes if strata else None)
    if not layout.is_informative.any():
        raise NotEstimable.from_message(
            f"The rows{' of each stratum' * bool(strata)} share a single innermost interval, so "
            "they show no order of events and no model can be fitted.",
            pointer="/outcome",
        )
    _require_variation(layout, design, strata)
    return IntervalInputs(
        spec,
        used_rows,
        used_rows.summarize_sample(sample.event_count),
        layout,
        design,
        get_reference_levels(design),
        strata,
        parse_prediction_rows(spec, frame, designs, strata),
        covariance,
    )


def _reject_unsupported_options(spec: TransformationModelAnalysis) -> None:
    field_names = ["scale_covariates", "goodness_of_fit", "proportional_hazards_test"]
    field_names += ["concordance", "baseline_constraints"]
    options: dict[str, object] = {
        "model": spec.model not in INTERVAL_MODELS
        and f"The model {spec.model}, unlike {' and '.join(INTERVAL_MODELS)},",
        "estimator": spec.estimator == "modified_profile" and "modified_profile",
        "covariance": spec.covariance == "corrected_sandwich" and "corrected_sandwich",
    }
    options |= {name: getattr(spec, name) and name for name in field_names}
    if diagnostics := spec.diagnostics:
        options["diagnostics/deletion"] = diagnostics.deletion == "exact" and "exact deletion"
        for name in ("likelihood_distances", "sensitivity", "masked_outliers"):
            options[f"diagnostics/{name}"] = getattr(diagnostics, name) and name
    reject_options(options, "with left- or interval-censored rows")


def _require_variation(layout: LevelLayout, design: Design, strata: Labels | None) -> None:
    """Raise `InvalidData` naming each column that is constant or collinear within strata.

    A row that covers all its stratum's innermost intervals does not count.
    """
    rows = layout.is_informative.nonzero()[0]
    codes = strata.codes[rows] if strata else np.zeros(len(rows), np.int64)
    reference_rows = np.zeros(codes.max() + 1, np.int64)
    reference_rows[codes] = rows
    columns = design.matrix.take(rows, axis=0) - design.matrix[reference_rows].take(codes, axis=0)
    require_full_rank(design.names, columns, " within strata" * bool(strata))
