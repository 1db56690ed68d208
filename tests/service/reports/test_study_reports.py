"""The wording of reports, and the report of a batch, on the colon cancer study."""

import json

import pandas as pd
import pyarrow as pa
import pytest

from elengine import analyze, pipeline
from elengine.presentation.formatting import format_compact_estimate
from elengine.presentation.types import Estimate
from service.reports import render_csv, render_report
from service.reports.content import build_content
from service.reports.page import BatchEntry, render_batch_report
from tests.support.deployment import ROOT
from tests.support.http_helpers import (
    FAILING_JOB,
    SURVIVAL_ANALYSIS,
    VALID_JOB,
    WARD_DATA,
    assert_problem,
    make_unique_id,
    run_batch,
    run_job,
)
from tests.support.report_layout import find_clipped_content

COLON = pd.read_csv(ROOT / "examples/colon.csv")
STUDY = json.loads((ROOT / "examples/colon_study.json").read_text())
CURVES, _, COX, _, _ = ANALYSES = [job["analysis"] for job in STUDY["jobs"]]


def run_and_load_result(analysis, table=COLON):
    return pipeline.load_result(analyze(table, analysis))


@pytest.mark.parametrize(
    ("values", "expected_text"),
    [
        ((0.6712, 0.5309, 0.8486), "0.67 (0.53 to 0.85)"),
        ((1.00712, 0.99812, 1.01634), "1.007 (0.998 to 1.016)"),
        ((1234.5, -20.3, 2489.3), "1,234 (−20 to 2,489)"),
        ((0.2, 0.0004, 0.5), "0.20 (0.0004 to 0.50)"),
        ((2.0, 1.0, None), "2 (1 to no limit)"),
    ],
)
def test_precision_follows_interval_width(values, expected_text):
    assert format_compact_estimate(Estimate("", *values)) == expected_text


def test_study_is_labelled_ordered_and_unclipped(open_page):
    entries = [BatchEntry("", None, None, run_and_load_result(item)) for item in ANALYSES]
    page = open_page(render_batch_report(STUDY["title"], entries, len(entries)))

    expected_titles = [analysis["report"]["title"] for analysis in ANALYSES]
    assert page.locator("nav a").all_inner_texts() == expected_titles
    question = page.inner_text("#job-4-question")
    assert "The event is death from any cause." in question
    assert "where Treatment is “Obs” or “Lev+5FU”" in question
    assert "Times are in years." in question
    # R survival 3.5-3: coxph(Surv(time, status) ~ rx) on the two arms gives these limits.
    assert page.locator("#job-4-main td").all_inner_texts()[:7] == [
        *("Treatment: Obs", "1 (reference)", "", "0.002"),
        *("Treatment: Lev+5FU against Obs", "0.69 (0.55 to 0.87)", "0.002"),
    ]
    curve_colors, comparison_colors = (
        {
            item.inner_text().removeprefix("Treatment = "): item.locator("path").get_attribute(
                "stroke"
            )
            for item in page.locator(f"#job-{number} .legend li").all()
        }
        for number in (1, 2)
    )
    assert len(set(curve_colors.values())) == 3
    assert comparison_colors == curve_colors
    page.evaluate("document.querySelectorAll('pre').forEach(element => element.remove())")
    assert "contr.treatment" not in page.inner_text("main")
    assert find_clipped_content(page) == []


def test_file_labels_are_defaults_and_no_label_changes_csv():
    table = pa.Table.from_pandas(COLON)
    labelled_schema = pa.schema(
        field.with_metadata({"label": f"File {field.name}"}) for field in table.schema
    )
    analysis = COX | {"covariates": "sex + age + ns(id, df=2)", "report": None, "id": None}
    options = {"report": {"column_labels": {"SEX": "Gender", "absent": "Unused"}}}
    labelled = run_and_load_result(analysis | options, table.cast(labelled_schema))

    findings = " ".join(build_content(*labelled).presentation.findings)
    assert "Gender: Male against Female" in findings
    assert "one unit more of File age" in findings
    assert "basis" not in findings
    assert "In the column “File status”" in render_report(*labelled, None, None)
    actual_csv, expected_csv = (
        list(map(render_csv, pipeline.present_result(*output).tables))
        for output in (labelled, run_and_load_result(analysis))
    )
    assert actual_csv == expected_csv


def test_overlay_counts_every_subgroup_at_the_same_times():
    table = COLON.assign(years=COLON.years.where(COLON.rx != "Lev", COLON.years / 7))
    chart = build_content(*run_and_load_result(CURVES, table)).presentation.plots[0]

    assert len(chart.series) == 3
    assert chart.x_label == "Time (years)"
    for arm, rows in table.groupby("rx"):
        expected_counts = [(rows.years >= time).sum() for time in chart.at_risk.times]
        assert chart.at_risk.counts[f"Treatment = {arm}"].tolist() == expected_counts


def test_simulation_report_labels_terms_and_its_csv_does_not():
    design = {
        "size": 40,
        "event": {"distribution": "weibull", "shape": 1.5, "scale": 12},
        "groups": [{"label": "control"}, {"label": "treated", "coefficient": 0.5}],
        "covariates": [{"name": "age"}],
    }
    model = {
        "kind": "transformation_model",
        "outcome": {"time": "time", "event": "event"},
        "covariates": "group + age",
    }
    simulation = {"kind": "simulation", "design": design | {"type": "survival"}, "runs": 10}
    output = run_and_load_result(simulation | {"analyses": [model]}, None)

    html = render_report(*output, None, None)

    assert "interval for group: treated against its reference level held" in html
    assert "[T." not in html
    assert b"group[T.treated]" in render_csv(pipeline.present_result(*output).tables[0])


def test_batch_page_stays_within_its_limit(monkeypatch):
    monkeypatch.setattr("service.reports.page.MAX_BATCH_BYTES", 60_000)
    entries = [BatchEntry("", None, None, run_and_load_result(COX))] * 5

    html = render_batch_report(None, entries, len(entries))

    assert len(html.encode()) < 70_000
    assert html.count("<article") == 5
    assert "Details are left out" in html


def test_batch_report_has_signed_link_failures_and_scopes(service):
    owner = make_unique_id()
    http_client = service.create_http_client(service.create_api_key(owner, "read,write,patients"))
    reader = service.create_http_client(service.create_api_key(owner, "read"))
    small_job = VALID_JOB | {
        "analysis": SURVIVAL_ANALYSIS | {"where": {"patient": ["P000", "P002"]}}
    }
    large_job = {
        "analysis": SURVIVAL_ANALYSIS | {"where": {"patient": WARD_DATA["patient"]}},
        "data": {name: cells * 5 for name, cells in WARD_DATA.items()},
    }
    body = {"title": "<b>Ward</b>", "jobs": [large_job, FAILING_JOB, small_job]}
    batch = run_job(http_client, body, "/v1/batches")
    anonymous = service.create_http_client()
    del anonymous.headers["Authorization"]

    response = anonymous.get(batch["links"]["report"]).raise_for_status()
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "<h1>&lt;b&gt;Ward&lt;/b&gt;</h1>" in response.text
    _, first, second, third = response.text.split("<article")
    assert "P000" in first
    assert "P000" in third
    assert "The job failed, with invalid_data" in second
    restricted_link = reader.get(batch["links"]["self"]).json()["links"]["report"]
    restricted_page = anonymous.get(restricted_link).raise_for_status().text
    assert "P00" not in restricted_page
    assert restricted_page.count("The result is withheld") == 1
    other_link = batch["links"]["report"].replace(
        batch["id"], run_batch(http_client, VALID_JOB)["id"]
    )
    assert_problem(anonymous.get(other_link), 401, "unauthenticated")


def test_batch_report_is_refused_past_100_jobs(service):
    http_client = service.create_http_client()
    batch = run_job(http_client, {"jobs": [{}] * 101, "invalid_jobs": "fail"}, "/v1/batches")

    assert (
        "101 jobs"
        in assert_problem(http_client.get(batch["links"]["report"]), 413, "too_large")["detail"]
    )
