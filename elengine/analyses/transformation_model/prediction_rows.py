"""Covariate rows given in a request, encoded as the fitted rows are."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.transformation_model.request import TransformationModelAnalysis
from elengine.columns.cells import Labels
from elengine.columns.design import Design
from elengine.columns.frame import Frame
from elengine.columns.rows import Rows, format_combination
from elengine.columns.tables import to_table
from elengine.contract.fields import Analysis, Cell
from elengine.core.arrays import FloatArray, IntArray
from elengine.core.errors import InvalidSpecification, Refusal


@dataclass(frozen=True)
class PredictionData:
    """Design matrices and stratum codes of the rows in a request."""

    covariates: FloatArray
    scale_covariates: FloatArray
    strata: IntArray


def parse_prediction_rows(
    spec: TransformationModelAnalysis,
    frame: Frame,
    designs: tuple[Design, Design],
    strata: Labels | None,
) -> PredictionData | None:
    """Return the rows of `spec.predict`, or None without it."""
    if spec.predict is None:
        return None
    return parse_covariate_rows(spec, frame, designs, strata, spec.predict.rows, "/predict/rows")


def parse_covariate_rows(
    spec: TransformationModelAnalysis,
    frame: Frame,
    designs: tuple[Design, Design],
    strata: Labels | None,
    requested_rows: list[dict[str, Cell]],
    pointer: str,
) -> PredictionData:
    """Encode `requested_rows`, the field at `pointer`, with the covariate and scale `designs`."""
    design, scale_design = designs
    purpose = "to predict for" if pointer == "/predict/rows" else f"of {pointer[1:]}"
    columns = design.formula.columns + scale_design.formula.columns + spec.strata_columns
    for index, row in enumerate(requested_rows):
        if missing_columns := [column for column in columns if column not in row]:
            message = f"Each row {purpose} needs a value of '{missing_columns[0]}'."
            raise InvalidSpecification.from_message(message, pointer=f"{pointer}/{index}")
    new_frame = Frame(
        to_table({column: [row[column] for row in requested_rows] for column in columns})
    )
    try:
        matrices = [
            fitted_design.build_prediction_matrix(Rows(new_frame, Analysis(kind=spec.kind)))
            for fitted_design in (design, scale_design)
        ]
    except Refusal as error:
        detail_messages = (
            " ".join(error_detail.message for error_detail in error.error_details) or error.message
        )
        raise InvalidSpecification.from_message(
            f"In the rows {purpose}: {detail_messages}", pointer=pointer
        ) from None
    stratum_codes = [
        _find_stratum_index(spec.strata_columns, frame, strata, row, pointer) if strata else 0
        for row in requested_rows
    ]
    return PredictionData(matrices[0], matrices[1], np.array(stratum_codes))


def _find_stratum_index(
    columns: list[str], frame: Frame, strata: Labels, row: dict[str, Cell], pointer: str
) -> int:
    """Return the index in `strata` of the stratum that `row` names."""
    if len(columns) == 1:
        return strata.find_level_index(str(row[columns[0]]), columns[0], pointer)
    levels = []
    for column in columns:
        labels = frame.get_labels(column)
        levels.append(labels.levels[labels.find_level_index(str(row[column]), column, pointer)])
    if (label := format_combination(columns, levels)) not in strata.levels:
        message = f"No row used has the combination of {' and '.join(columns)} that is asked for."
        raise InvalidSpecification.from_message(message, pointer=pointer)
    return strata.levels.index(label)
