"""Findings, tables and plots that only the shared frailty model has."""

from collections.abc import Iterator

import numpy as np

from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.families.regression.result import ClusterFrailties
from elengine.presentation.formatting import format_number, format_p_value
from elengine.presentation.types import IndexPlot, Table, build_records_table

METHOD_SENTENCES = [
    "The rows of a cluster share a gamma frailty of mean 1, which multiplies their hazards.",
    "An estimated frailty variance has profile likelihood limits, and widens the other intervals.",
    "Where a coefficient has degrees of freedom, they are Satterthwaite's, for that estimate.",
]


def describe_frailty(result: TransformationModelResult, confidence: float) -> Iterator[str]:
    if (test := result.frailty_test) and test.p_value is not None:
        conclusion = "differ" if test.p_value < 1 - confidence else "do not clearly differ"
        yield (
            f"The clusters {conclusion} in risk by more than the covariates explain "
            f"({format_p_value(test.p_value)})."
        )
    if (frailties := _get_frailties(result)) and np.ptp(frailties.frailty) > 0:
        lowest, highest = frailties.frailty.argmin(), frailties.frailty.argmax()
        yield (
            f"The frailties range from {format_number(frailties.frailty[lowest], 3)} in cluster "
            f"{frailties.cluster[lowest]} to "
            f"{format_number(frailties.frailty[highest], 3)} in cluster "
            f"{frailties.cluster[highest]}."
        )


def build_frailty_tables(result: TransformationModelResult) -> Iterator[Table]:
    if result.frailty_test:
        caption = "The likelihood ratio against Cox's model, which has a frailty variance of 0."
        rows = [dict(result.frailty_test)]
        yield build_records_table("frailty_test", "Test of no frailty", rows, caption)
    if frailties := _get_frailties(result):
        yield Table("clusters", "Frailty of each cluster", dict(frailties), in_report=False)


def build_frailty_plots(result: TransformationModelResult) -> Iterator[IndexPlot]:
    if frailties := _get_frailties(result):
        yield IndexPlot(
            "Frailty of each cluster",
            "Cluster, in order of appearance",
            "Frailty",
            np.arange(1, len(frailties.cluster) + 1),
            frailties.frailty,
            frailties.cluster,
            thresholds=[1.0],
            caption="The estimated factor of the cluster's hazard. Few events leave it near 1.",
        )


def _get_frailties(result: TransformationModelResult) -> ClusterFrailties | None:
    clusters = result.diagnostics and result.diagnostics.clusters
    return clusters if isinstance(clusters, ClusterFrailties) else None
