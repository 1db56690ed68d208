"""Reports of stored interval-censored analyses and constrained Cox fits."""

import pytest

from elengine import pipeline
from elengine.columns.frame import Frame
from elengine.columns.tables import to_table
from elengine.contract.wire import to_json
from service.reports.page import render_report
from tests.support.interval_data import BOUNDS_OUTCOME, make_visit_data

ROW = {"x": 0, "arm": 1, "site": 0}
REGRESSION = {
    "kind": "transformation_model",
    "outcome": BOUNDS_OUTCOME,
    "covariates": "x + arm",
    "predict": {"times": [0.5, 1], "rows": [ROW]},
}
CONSTRAINED_FIELDS = {
    "inference": "likelihood_ratio",
    "baseline_constraints": [{"row": ROW, "times": [1], "survival": [0.5]}],
}
COMPARISON = {"kind": "comparison", "outcome": BOUNDS_OUTCOME, "group": "arm"}
ARM_LABELS = ["arm “0”", "arm “1”"]


@pytest.mark.parametrize(
    ("exact_fraction", "spec", "series_labels", "phrase"),
    [
        (0, REGRESSION | {"strata": "site"}, ["0", "1"], "Finkelstein"),
        (1, REGRESSION | CONSTRAINED_FIELDS, ["Free", "Constrained"], "Given that survival"),
        (0, COMPARISON | {"parameter": {"type": "survival", "at": 1}}, ARM_LABELS, "Turnbull"),
        (0, COMPARISON | {"parameter": {"type": "log_rank"}}, ARM_LABELS, "Finkelstein"),
    ],
)
def test_report_draws_the_curves_and_names_the_method(exact_fraction, spec, series_labels, phrase):
    analysis = pipeline.parse_specification(spec)
    table = to_table(make_visit_data(60, exact_fraction=exact_fraction))
    result = pipeline.run_analysis(analysis, Frame(table), None)
    stored_result = type(result).model_validate_json(to_json(result))

    plots = pipeline.present_result(analysis, stored_result).plots
    report = render_report(analysis, stored_result, None, None)

    (chart,) = (plot for plot in plots if "urvival" in plot.title)
    assert [series.label for series in chart.series] == series_labels
    assert phrase in report
    assert "Kaplan" not in report
