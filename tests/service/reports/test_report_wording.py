"""A report keeps caveats in view, and says which scale, group and patient each figure describes."""

import pytest

from elengine import analyze, pipeline
from elengine.presentation.formatting import format_compact_estimate
from elengine.presentation.types import Estimate
from service.privacy import redact_result
from service.reports.content import LOG_SCALE_NOTE, build_content
from service.reports.table_formatting import format_table
from tests.service.reports.test_study_reports import ANALYSES, COLON, run_and_load_result

CURVES, COMPARISON, COX, _, SENSITIVITY = ANALYSES
COMPETING_OUTCOME = {
    "time": "time",
    "event": {
        "column": "status",
        "event_values": [1],
        "competing_values": [2],
        "censored_values": [0],
    },
}


def build_report_content(analysis, table=COLON):
    return build_content(*run_and_load_result(analysis, table))


def find_table(content, name):
    return next(table for table in reversed(content.presentation.tables) if table.name == name)


def test_estimate_without_limits_has_four_digits():
    assert format_compact_estimate(Estimate("", 0.73240316, float("nan"), float("nan"))) == "0.7324"


def test_failed_check_is_a_warning_and_predictions_name_their_row():
    predict = {"times": [1], "rows": [{"node4": "Yes"}]}
    content = build_report_content(COX | {"covariates": "node4", "predict": predict})

    assert any("a hazard ratio changes over time" in text for text in content.warnings)
    assert not any("Schoenfeld" in text for text in content.presentation.findings)
    assert "Row 1: More than 4 nodes = Yes." in find_table(content, "predictions").caption
    assert LOG_SCALE_NOTE in find_table(content, "coefficients").caption


def test_sensitivity_table_has_ratios_and_its_own_reason():
    content = build_report_content(SENSITIVITY)
    table = find_table(content, "sensitivity")

    assert table.columns["upper"][0] == pytest.approx(1, abs=0.02)
    assert table.columns["reason"] == [None, "no set of up to 30 found"]
    assert "hazard ratio for Treatment: Lev+5FU against Obs" in table.caption
    assert any("no reason to remove anybody" in text for text in content.warnings)


def test_main_findings_do_not_stop_within_the_subgroups():
    content = build_report_content(COMPARISON | {"by": ["sex", "obstruct"]})

    assert content.main_finding_count == 1


def test_findings_have_the_unit_of_time():
    content = build_report_content(CURVES | {"times": [1, 5], "by": None})

    assert "survival at 1 year is" in content.presentation.findings[1]
    assert "survival at 5 years is" in content.presentation.findings[2]


def test_incidence_plot_names_coded_groups_and_fits_rare_events():
    table = {"time": list(range(1, 201)), "arm": [0, 1] * 100, "status": [1] * 4 + [2] * 196}
    analysis = {"kind": "comparison", "outcome": COMPETING_OUTCOME, "group": "arm"}
    plot = build_report_content(
        analysis | {"parameter": {"type": "gray"}}, table
    ).presentation.plots[0]

    assert [series.label for series in plot.series] == ["arm “0”", "arm “1”"]
    assert plot.y_range == (0, 0.1)


def test_provider_flag_is_beside_its_ratio():
    analysis = {
        "kind": "provider_profile",
        "outcome": COX["outcome"],
        "provider": "rx",
        "horizon": 5,
    }
    [part] = format_table(find_table(build_report_content(analysis), "providers"), (), 0.95).parts

    assert [column.header for column in part.columns][4:6] == ["Ratio (95% CI)", "Flag"]


def test_overlaid_incidence_axis_covers_every_subgroup():
    table = {"time": list(range(1, 201)), "ward": ["A", "B"] * 100, "status": [1, 1] + [2, 1] * 99}
    analysis = {"kind": "survival_curve", "outcome": COMPETING_OUTCOME, "by": ["ward"]}
    plot = build_report_content(analysis, table).presentation.plots[0]

    assert plot.y_range == (0, 1)


def test_prediction_rows_stay_withheld_in_the_caption():
    predict = {"times": [1], "rows": [{"node4": "Yes"}]}
    result = redact_result(analyze(COLON, COX | {"covariates": "node4", "predict": predict}), 5)

    content = build_content(*pipeline.load_result(result))

    assert find_table(content, "predictions").caption.endswith("nodes = (withheld).")
