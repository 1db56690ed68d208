"""What `adjustment` adds to the report of a `comparison`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from elengine.analyses.comparison.adjustment_schemas import (
    IMBALANCE_THRESHOLD,
    AdjustmentResult,
    UnadjustedContrast,
)
from elengine.analyses.comparison.request import ComparisonAnalysis
from elengine.analyses.comparison.result import ComparisonResult, ContrastResult
from elengine.core.arrays import FloatArray
from elengine.presentation.formatting import build_limit_cells, format_estimate, to_estimate
from elengine.presentation.types import (
    BalancePlot,
    Chart,
    ForestPlot,
    Plot,
    Presentation,
    Series,
    Table,
    build_records_table,
)

POPULATIONS = {
    "overlap": "the patients who could have been in either group",
    "inverse_probability": "all the patients, as if each group had their case mix",
}
WEIGHT_DESCRIPTIONS = {
    "overlap": "the probability of the other group (overlap weights)",
    "inverse_probability": "the inverse of the probability of their own group",
}
ASSUMPTIONS = (
    "Reading the adjusted contrast as an effect of the group needs two assumptions: that no "
    "unmeasured factor affects both the group and the outcome, and that within each group, the "
    "end of follow-up is unrelated to the covariates."
)
# Rounding error in an exact balance is shown as 0.
BALANCE_DECIMALS = 6


def add_adjustment(
    presentation: Presentation, spec: ComparisonAnalysis, result: ComparisonResult
) -> Presentation:
    """Return `presentation`, of the adjusted values, with the crude contrast and the balance."""
    adjustment = result.adjustment
    assert adjustment
    assert spec.adjustment
    unadjusted = to_estimate(
        "Unadjusted", adjustment.unadjusted.estimate, adjustment.unadjusted.interval
    )
    findings = [
        f"The groups are weighted to be alike in {spec.adjustment.covariates}. These adjusted "
        f"figures describe {POPULATIONS[adjustment.method]}."
        if adjustment.balance
        else "The adjustment has no covariates, so the groups are compared as they are.",
        *presentation.findings,
        f"Without adjustment, the {spec.contrast} is "
        f"{format_estimate(unadjusted, spec.confidence)}.",
        ASSUMPTIONS,
    ]
    plots: list[Plot] = []
    for plot in presentation.plots:
        if isinstance(plot, ForestPlot):
            estimates = [unadjusted, replace(plot.estimates[0], label="Adjusted")]
            group_label = f"{spec.group} “{result.groups[1].group}”"
            x_label = plot.x_label.replace("(group ", f"({group_label} ", 1)
            title = "The contrast before and after adjustment"
            plots.append(replace(plot, title=title, x_label=x_label, estimates=estimates))
        else:
            caption = "The curves are weighted; the numbers at risk count patients."
            plots.append(replace(plot, title=f"{plot.title}, adjusted", caption=caption))
    caption = f"“{result.groups[1].group}” against “{result.groups[0].group}”."
    tables = [
        replace(table, title="The adjusted contrast", caption=caption)
        if table.name == "contrasts"
        else table
        for table in presentation.tables
    ]
    method = (
        "A logistic regression on the covariates gives each patient's probability of each group. "
        f"Patients are weighted by {WEIGHT_DESCRIPTIONS[adjustment.method]}, and the variance "
        "allows for the estimation of these weights. A group's effective size is the number of "
        "equally weighted patients who would give the same precision."
    )
    return Presentation(
        title=f"Adjusted comparison by {spec.group}",
        findings=findings,
        tables=[*tables, *_build_tables(result, adjustment)],
        plots=[*plots, *_build_plots(spec, result, adjustment)],
        method=[method, *presentation.method],
    )


def _get_differences(adjustment: AdjustmentResult) -> FloatArray:
    """Return the standardized differences before and after weighting, as two rows."""
    pairs = [
        (entry.standardized_difference_before, entry.standardized_difference_after)
        for entry in adjustment.balance
    ]
    return np.array(pairs, float).T.round(BALANCE_DECIMALS)


def _build_tables(result: ComparisonResult, adjustment: AdjustmentResult) -> Iterator[Table]:
    contrasts: dict[str, UnadjustedContrast | ContrastResult] = {
        "unadjusted": adjustment.unadjusted,
        "adjusted": result.contrasts[0],
    }
    rows = [
        {"contrast": name, "estimate": record.estimate} | build_limit_cells(record.interval)
        for name, record in contrasts.items()
    ]
    caption = "Both use the same patients."
    yield build_records_table("adjustment", "Before and after adjustment", rows, caption)
    if adjustment.balance:
        before, after = _get_differences(adjustment)
        columns = {
            "name": [entry.name for entry in adjustment.balance],
            "standardized_difference_before": before.tolist(),
            "standardized_difference_after": after.tolist(),
        }
        caption = (
            f"The mean of “{result.groups[1].group}” minus that of “{result.groups[0].group}”, in "
            f"standard deviations. Within ±{IMBALANCE_THRESHOLD} counts as balanced."
        )
        yield Table("balance", "Balance of the covariates", columns, caption)
    rows = [coefficient.model_dump() for coefficient in adjustment.coefficients]
    yield replace(build_records_table("propensity", "The propensity model", rows), in_report=False)


def _build_plots(
    spec: ComparisonAnalysis, result: ComparisonResult, adjustment: AdjustmentResult
) -> Iterator[Plot]:
    if not adjustment.balance:
        return
    reference, group = (record.group for record in result.groups)
    before, after = _get_differences(adjustment)
    yield BalancePlot(
        "Balance before and after weighting",
        f"Standardized difference (“{group}” minus “{reference}”)",
        [entry.name for entry in adjustment.balance],
        before,
        after,
        IMBALANCE_THRESHOLD,
        caption="Inside the shaded band, the groups count as alike.",
    )
    histogram = adjustment.propensity_histogram
    yield Chart(
        "Overlap of the groups",
        f"Probability of {spec.group} “{group}”, given the covariates",
        "Patients",
        [
            Series(
                f"{spec.group} “{entry.group}”",
                np.append(0.0, histogram.edges),
                np.concatenate([[0.0], entry.counts, [0.0]]),
                "steps",
            )
            for entry in histogram.groups
        ],
        caption="Where only one group has patients, the data cannot compare like with like.",
    )
