"""Tests of CSV tables, and of the HTML report in an offline browser."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from elengine import analyze, pipeline
from elengine.pipeline import list_table_names, present_result
from elengine.presentation.formatting import format_estimate
from elengine.presentation.types import (
    AtRiskCounts,
    Chart,
    Estimate,
    ForestPlot,
    IndexPlot,
    Presentation,
    ReferenceLine,
    Series,
    Table,
)
from service.reports import csv_export, downsampling, render_csv, render_report
from service.reports.content import ReportContent, build_content
from service.reports.page import render_page
from tests.support.report_layout import find_clipped_content

SPECIAL_CHARACTER_STRINGS = [
    "<script>alert(1)</script>",
    "</text></svg><img src=x>",
    r"$\frac{a$ & $b_$",
    "{{ 7 * 7 }}",
    "_東京 病院",
]
MEAN_ANALYSIS = {
    "kind": "functional",
    "outcome": {"value": "stay"},
    "parameters": [{"type": "mean"}],
}
WARD_DATA = {
    "ward": ["A"] * 4 + ["B"] * 3 + ["C", "C", None],
    "stay": [1, 2, 3, 6, 2, 4, 9, 5, "<2", 7],
    "patient": [f"00{number}" for number in range(10)],
}


def run_and_load_result(data, spec):
    return pipeline.load_result(analyze(data, spec))


def run_example(name):
    example = pipeline.get_examples()[name]
    return run_and_load_result(example.data or None, example.analysis)


def read_csv(table):
    return list(csv.DictReader(io.StringIO(render_csv(table).decode(), newline="")))


def export_tables(analysis, result):
    """Return each table of `result` by name, as rows parsed from its CSV export."""
    return {table.name: read_csv(table) for table in present_result(analysis, result).tables}


def render_plots_page(*plots, tables=()):
    content = ReportContent(Presentation("Title", [], tables, plots), [], [])
    return render_page(content, *run_example("functional"))


def test_csv_keeps_full_precision_and_writes_non_finite_as_empty():
    columns = {
        "array": np.array([-1 / 3, np.nan, np.inf]),
        "list": [-2, None, 1e-300],
        "mixed": [-0.5, "none", float("nan")],
        "text": ["007", 'a "b", c\nd', "-1.5e3"],
    }
    rows = read_csv(Table("t", "", columns))

    assert float(rows[0]["array"]) == -1 / 3
    assert [row["array"] for row in rows[1:]] == ["", ""]
    assert [row["list"] for row in rows] == ["-2", "", "1e-300"]
    assert [row["mixed"] for row in rows] == ["-0.5", "none", ""]
    assert [row["text"] for row in rows] == columns["text"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "text",
    ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", 'a;"=1', "a\n=1", "＝1"],
)
def test_csv_escapes_formulas_for_every_separator(text, separator):
    columns = {"first": [1, 2], text: [text, "plain"], "array": np.array([text, text])}
    csv_text = render_csv(Table("t", "", columns)).decode()

    for row in csv.reader(io.StringIO(csv_text, newline=""), delimiter=separator):
        assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row)


def test_csv_of_several_slices_has_one_header_and_every_row_in_order():
    values = np.random.default_rng(0).normal(size=csv_export.CELLS_PER_SLICE + 7)

    rows = read_csv(Table("t", "", {"row": np.arange(len(values)), "value": values}))

    assert [(int(row["row"]), float(row["value"])) for row in rows] == list(enumerate(values))


def test_subgroup_tables_are_merged_and_count_every_row():
    tables = export_tables(
        *run_and_load_result(
            WARD_DATA, MEAN_ANALYSIS | {"by": "ward", "id": "patient", "diagnostics": {}}
        )
    )

    assert [list(row.items())[:3] for row in tables["parameters"]] == [
        [("ward", ward), ("parameter", "mean"), ("estimate", mean)]
        for ward, mean in (("A", "3"), ("B", "5"))
    ]
    assert [row["id"] for row in tables["cases"]] == WARD_DATA["patient"][:7]
    assert [(row["ward"], row["rows_used"], row["error"]) for row in tables["subgroups"]] == [
        ("A", "4", ""),
        ("B", "3", ""),
        ("C", "", "invalid_data"),
    ]
    (sample,) = tables["sample"]
    assert (sample["rows_read"], sample["rows_used"]) == ("10", "7")
    assert (sample["excluded: missing:ward"], sample["excluded: subgroup_failed"]) == ("1", "2")


def test_subgroup_key_is_prefixed_on_column_name_collision():
    data = {"estimate": WARD_DATA["ward"], "stay": WARD_DATA["stay"]}
    row = export_tables(*run_and_load_result(data, MEAN_ANALYSIS | {"by": "estimate"}))[
        "parameters"
    ][0]

    assert (row["by_estimate"], row["estimate"]) == ("A", "3")


def test_report_renders_when_every_subgroup_fails():
    analysis, result = run_and_load_result(
        {"ward": ["A", "B"], "stay": ["<1", "<2"]}, MEAN_ANALYSIS | {"by": "ward"}
    )

    assert list_table_names(analysis, result) == ["subgroups", "sample"]
    assert "There is no result" in render_report(analysis, result, None, None)


@pytest.mark.parametrize("name", pipeline.get_examples())
def test_every_kind_has_tables_and_unclipped_report(name, open_page):
    analysis, result = run_example(name)
    presentation = build_content(analysis, result).presentation
    page = open_page(render_report(analysis, result, None, None))

    assert list_table_names(analysis, result) == list(export_tables(analysis, result))
    assert page.locator("#findings p, .further li").all_inner_texts() == list(presentation.findings)
    assert page.locator("figure .plot").count() == len(presentation.plots)
    assert find_clipped_content(page) == []


def test_wide_table_and_long_labels_are_not_clipped(open_page):
    long_text = "W" * 150
    columns = {long_text: [long_text]} | {f"column_{index}": [-123456.7] for index in range(15)}
    forest = ForestPlot(long_text, long_text, [Estimate(long_text, -12345, -123456, 654321)])
    page = open_page(render_plots_page(forest, tables=[Table("t", long_text, columns)]))

    assert page.locator("td.n").count() == 15
    assert find_clipped_content(page) == []
    page.evaluate("document.querySelector('td').style.whiteSpace = 'nowrap'")
    assert find_clipped_content(page) != []


def test_subgroup_report_has_findings_warnings_and_sample_summary(open_page):
    analysis, result = run_and_load_result(WARD_DATA, MEAN_ANALYSIS | {"by": "ward", "profile": {}})
    finished_at = datetime(2024, 3, 1, 9, 30, tzinfo=timezone(timedelta(hours=2)))
    page = open_page(render_report(analysis, result, "nightly", finished_at))

    assert "1 March 2024, 07:30 UTC" in page.inner_text("header")
    assert "ward = B: The mean is 5.0" in page.inner_text("#findings")
    assert "In subgroup C: There is no result." in page.inner_text("#cautions")
    assert "1 row with no value for ward: row 10." in page.inner_text("#sample")
    assert result.provenance.data_sha256 in page.inner_text("#provenance")
    assert {"A", "B"} <= set(page.locator("figure").first.locator(".row span").all_text_contents())
    assert page.locator("text", has_text="95% cut-off").count() == 2


@pytest.mark.parametrize("text", SPECIAL_CHARACTER_STRINGS)
def test_user_text_is_escaped_throughout_report(text, open_page):
    x = np.array([1.0, 2.0])
    series = [Series(text, x, x, "steps"), Series("other", x, x)]
    plots = [
        Chart(
            text,
            text,
            text,
            series,
            [ReferenceLine("y", 1, text)],
            None,
            AtRiskCounts(x, {text: x}),
            text,
        ),
        ForestPlot(text, text, [Estimate(text, 2, 1, None)], 1, log_scale=True, caption=text),
        IndexPlot(text, text, text, np.array([1, 2]), x, [text, "b"]),
    ]
    presentation = Presentation(
        text, [text], [Table("t", text, {text: [text]}, text)], plots, [text]
    )
    content = ReportContent(presentation, [text], [text], text)
    page = open_page(render_page(content, *run_example("functional"), label=text))

    assert page.locator("script, img").count() == 0
    for selector in ("h1", ".label", "#findings p", "th", "td", ".legend li", "#method p"):
        assert page.locator(selector).first.text_content() == text
    for figure in page.locator("figure").all():
        assert figure.locator("text, .plot p, .plot span").all_text_contents().count(text) >= 2


def test_at_risk_counts_align_with_time_ticks(open_page):
    x, y = np.array([0.0, 3, 8, 10]), np.array([1, 0.8, 0.5, 0.5])
    series = Series("Treated", x, y, "steps", y - 0.1, y + 0.1, marker_positions=np.array([5.0]))
    at_risk = AtRiskCounts(np.array([0.0, 5, 10]), {"Treated": np.array([1200.0, 77, 13])})
    page = open_page(render_plots_page(Chart("Survival", "Days", "S", [series], at_risk=at_risk)))

    def get_center_x(text):
        box = page.locator("svg text").get_by_text(text, exact=True).bounding_box()
        return box["x"] + box["width"] / 2

    for time, count in (("0", "1,200"), ("5", "77"), ("10", "13")):
        assert get_center_x(count) == pytest.approx(get_center_x(time), abs=1)


def test_plots_render_with_empty_or_nan_data():
    empty, all_nan = np.array([]), np.full(3, np.nan)
    styles = ("line", "steps", "points", "traces")
    plots = [
        *(
            Chart("", "", "", [Series("", x, x, style, x, x, x) for style in styles])
            for x in (empty, all_nan, np.zeros(1))
        ),
        Chart(
            "",
            "",
            "",
            [],
            [ReferenceLine("diagonal"), ReferenceLine("x", 1)],
            at_risk=AtRiskCounts(empty, {}),
        ),
        ForestPlot("", "", []),
        ForestPlot("", "", [Estimate("a", None, None, None)] * 50, 1, log_scale=True),
        ForestPlot("", "", [Estimate("a", 0, 0, None), Estimate("b", 1, 1e-300, 1e300)], 1, True),
        IndexPlot("", "", "", np.arange(3), all_nan, flagged=np.ones(3, bool)),
    ]

    assert render_plots_page(*plots).count("<figure>") == len(plots)


def test_downsampling_bounds_page_size_and_keeps_outlier():
    point_count, rng = 1_000_000, np.random.default_rng(0)
    x, noise = np.sort(rng.random(point_count)), rng.normal(size=point_count)
    noise[654_321] = 9
    survival = np.exp(-3 * x)
    traces = np.where(np.arange(point_count) % 10 == 9, np.nan, rng.random(point_count))
    plots = [
        Chart("", "", "", [Series("", x, survival, "steps", survival - 0.1, survival + 0.1, x)]),
        Chart("", "", "", [Series("", x, noise, style) for style in ("line", "points")]),
        Chart("", "", "", [Series("", traces, noise, "traces")]),
        IndexPlot("", "", "", np.arange(point_count), noise, flagged=noise > 2),
        ForestPlot("", "", [Estimate("", value, value - 1, value + 1) for value in noise[:10_000]]),
    ]
    html = render_plots_page(*plots, tables=[Table("long", "", {"value": noise})])

    assert html.count("<figure>") == len(plots)
    assert len(html.encode()) < 1_000_000
    assert ">654321</text>" in html
    assert "The first 20 of 1,000,000 lines are shown" in html
    assert 654_321 in downsampling.downsample_line(x, noise, 100)
    assert 654_321 in downsampling.downsample_scatter(x, noise, 100, 50)


def test_plots_over_size_limit_are_omitted_and_counted():
    noise = np.random.default_rng(0).random(30_000)
    html = render_plots_page(*[IndexPlot("", "", "", np.arange(len(noise)), noise)] * 500)
    omitted_count = int(re.search(r"keep this page short: (\d+)", html)[1])

    assert len(html.encode()) < 3_000_000
    assert 0 < html.count("<figure>") == 500 - omitted_count


def test_concurrent_rendering_is_deterministic():
    analysis, result = run_and_load_result(WARD_DATA, MEAN_ANALYSIS | {"by": "ward"})

    with ThreadPoolExecutor(4) as pool:
        pages = set(pool.map(lambda _: render_report(analysis, result, "a", None), range(6)))

    assert pages == {render_report(analysis, result, "a", None)}


def test_estimate_is_formatted_distinctly_from_its_limits():
    phrase = format_estimate(Estimate("ratio", 1.00002, 0.99971, 1.00033), 0.95)

    assert phrase == "1 (95% confidence interval 0.99971 to 1.0003)"
