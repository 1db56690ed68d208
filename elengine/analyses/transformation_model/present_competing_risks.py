"""Findings, tables and plots of the models for competing risks."""

from dataclasses import replace

import numpy as np

from elengine.analyses.transformation_model.request import (
    CAUSE_SPECIFIC_COX,
    FINE_GRAY,
    TransformationModelAnalysis,
)
from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.families.regression.present import build_coefficients_table, build_forest_plot
from elengine.presentation.formatting import format_percent
from elengine.presentation.types import Chart, Plot, Series, Table

MAX_PLOTTED_PREDICTIONS = 6
MODEL_QUESTIONS = {
    CAUSE_SPECIFIC_COX: (
        "This model describes the rate of the event of interest among patients who are still "
        "event-free. A higher rate need not mean that more patients have the event, since that "
        "depends on the competing event too."
    ),
    FINE_GRAY: (
        "This model describes the share of patients who have the event of interest by each time. "
        "A covariate can change that share through the competing event alone."
    ),
}
FINE_GRAY_METHOD = (
    "Fine and Gray's (1999) weighted partial likelihood, with Breslow's method for ties. Its "
    "weights assume that censoring does not depend on the covariates"
)


def describe_competing_risks(
    spec: TransformationModelAnalysis, result: TransformationModelResult
) -> list[str]:
    """Return the question that the model answers, and why a competing fit is incomplete."""
    sentences = [MODEL_QUESTIONS[spec.model]] if spec.model in MODEL_QUESTIONS else []
    if any(coefficient.estimate is None for coefficient in result.competing_coefficients or []):
        sentences.append(
            "Some coefficients of the competing event have no finite estimate, as when a level "
            "has no competing events" + ", so no incidence is predicted" * bool(spec.predict) + "."
        )
    return sentences


def build_competing_tables(result: TransformationModelResult) -> list[Table]:
    if not result.competing_coefficients:
        return []
    table = build_coefficients_table(result.competing_coefficients)
    return [
        replace(
            table,
            name="competing_coefficients",
            title="Coefficients of the competing event",
            caption="From a second fit, with the event of interest censored. Intervals are Wald's.",
        )
    ]


def build_competing_plots(result: TransformationModelResult, confidence: float) -> list[Plot]:
    plots: list[Plot] = []
    coefficients = result.competing_coefficients or []
    if any(coefficient.estimate is not None for coefficient in coefficients):
        forest_plot = build_forest_plot(coefficients, confidence)
        plots.append(replace(forest_plot, title=f"{forest_plot.title} of the competing event"))
    predictions = result.incidence_predictions or []
    series = []
    for prediction in predictions[:MAX_PLOTTED_PREDICTIONS]:
        order = np.argsort(prediction.time)
        if len(order := order[np.isfinite(prediction.estimate[order])]) > 1:
            series.append(
                Series(
                    f"Row {prediction.row}",
                    np.r_[0, prediction.time[order]],
                    np.r_[0, prediction.estimate[order]],
                    lower=np.r_[0, prediction.lower[order]],
                    upper=np.r_[0, prediction.upper[order]],
                )
            )
    if series:
        caption = (
            f"With pointwise {format_percent(confidence)} limits, where they exist. Straight lines "
            "join the times that were asked for."
        )
        if len(predictions) > MAX_PLOTTED_PREDICTIONS:
            caption += (
                f" The first {MAX_PLOTTED_PREDICTIONS} of {len(predictions):,} rows are drawn."
            )
        plots.append(
            Chart("Predicted incidence", "Time", "Cumulative incidence", series, caption=caption)
        )
    return plots
