"""Behaviour common to both longitudinal kinds: request fields, reports and edge cases."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import elengine
from tests.support.longitudinal_data import COMMON_FIELDS, make_cohort
from tests.support.longitudinal_edge_cases import (
    ALL_PERTURBATIONS,
    make_edge_case_table,
    make_random_mixed_spec,
    make_random_robust_spec,
)
from tests.support.survival_jobs import build_presentation

LONGITUDINAL_KINDS = ["longitudinal_model", "robust_longitudinal_model"]


@pytest.mark.parametrize("kind", LONGITUDINAL_KINDS)
def test_fit_with_dates_filters_and_missing_cells_matches_clean_data(kind):
    clean_table = make_cohort(0, subject_count=30).assign(t=lambda table: 4 * table["t"])
    extra_rows = clean_table[:3].assign(
        site=["other", "main", "main"], y=[1, None, 1], id=["A", "B", None]
    )
    raw_table = pd.concat([extra_rows, clean_table.assign(site="main")]).assign(start="2024-02-20")
    visit_dates = pd.Timestamp("2024-02-20") + pd.to_timedelta(raw_table["t"], "D")
    spec = COMMON_FIELDS | {"kind": kind}
    fields = {"time": {"start": "start", "end": "seen"}, "where": {"site": ["main"]}}

    result = elengine.analyze(
        raw_table.assign(seen=visit_dates.dt.strftime("%Y-%m-%d")), spec | fields
    )

    assert_allclose(result["curve"]["upper"], elengine.analyze(clean_table, spec)["curve"]["upper"])
    assert result["sample"]["subjects"] == 30
    excluded = {
        exclusion["reason"]: exclusion["rows"] for exclusion in result["sample"]["excluded"]
    }
    assert excluded == {"where": [1], "missing:y": [2], "missing:id": [3]}


def test_report_identifies_injected_outliers():
    table = make_cohort(1, subject_count=60).assign(
        sample=lambda table: "S" + table.index.astype(str)
    )
    table.loc[17, "y"] += 15
    subject = table.loc[17, "id"]
    diagnostics = {"local_influence": ALL_PERTURBATIONS}
    spec = COMMON_FIELDS | {
        "kind": LONGITUDINAL_KINDS[0],
        "id": "sample",
        "diagnostics": diagnostics,
    }
    spec |= {"random_effects": "1 + t", "process": {"type": "ornstein_uhlenbeck"}}

    report = build_presentation(elengine.analyze(table, spec))

    findings, tables = (
        " ".join(report.findings),
        {report_table.name: report_table for report_table in report.tables},
    )
    assert (
        f"One subject stands out as an outlier (adjusted p < 0.05): subject {subject}." in findings
    )
    assert f"row 18, S17 (subject {subject}," in findings
    assert np.argmin(tables["cases"].columns["outlier_p_value"]) == 17
    assert len(tables["cases"].columns["leverage"]) == len(table)
    assert len(tables["subjects"].columns["dfbeta:x"]) == 60
    assert len(tables["cases"].columns["response_curve_direction"]) == len(table)
    outlier_plot = next(
        plot for plot in report.plots if plot.title == "Outlier test of each subject"
    )
    assert np.array(outlier_plot.names)[outlier_plot.flagged].tolist() == [subject]


@pytest.mark.parametrize("kind", LONGITUDINAL_KINDS)
def test_traces_are_a_bounded_sample_of_the_measurements(kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(120).repeat(70), "t": rng.random(8400)})
    table["y"] = table["id"] + rng.normal(size=8400)

    result = elengine.analyze(table, COMMON_FIELDS | {"kind": kind, "covariates": None})

    traces = pd.DataFrame(result["traces"]).set_axis(["id", "t", "y"], axis=1).astype({"id": int})
    assert traces.groupby("id").size().tolist() == [35] * 100
    assert len(traces.merge(table)) == len(traces)
    trace_series, curve_series = build_presentation(result).plots[0].series
    assert np.isnan(trace_series.y).sum() == 99
    assert (curve_series.lower < curve_series.y).all()
    assert len(build_presentation(result | {"traces": None}).plots[0].series) == 1


@pytest.mark.parametrize("make_spec", [make_random_mixed_spec, make_random_robust_spec])
def test_edge_case_tables_give_result_or_refusal(make_spec):
    success_count = 0
    for rng in map(np.random.default_rng, range(40)):
        table, spec = make_edge_case_table(rng), make_spec(rng)
        try:
            result = elengine.analyze(table, spec)
        except elengine.Refusal as refusal:
            if refusal.code == "not_converged" and "variance" not in spec:
                raise
            continue
        success_count += 1
        assert None not in result["curve"]["estimate"]
        for report_table in build_presentation(result).tables:
            assert len({len(cells) for cells in report_table.columns.values()}) == 1
    assert success_count >= 25
