"""`subgroup_effects` on the colon cancer trial."""

from pathlib import Path

import pandas as pd
import pytest

from elengine import Refusal, analyze, pipeline

COLON = pd.read_csv(Path(__file__).parents[3] / "examples/colon.csv")
COLON["died"] = (COLON.status == "Died").astype(int)
TERM = "C(rx, contr.treatment('Obs'))[T.Lev+5FU]"
ANALYSIS = {
    "kind": "transformation_model",
    "outcome": {"time": "years", "event": "died"},
    "covariates": "C(rx, contr.treatment('Obs')) + sex + age",
}


def run_subgroup_effects(by, table=COLON, term=TERM, **fields):
    return analyze(table, ANALYSIS | fields | {"subgroup_effects": {"term": term, "by": by}})


def test_levels_match_r_and_columns_are_not_crossed():
    sex, nodes = run_subgroup_effects(["sex", "node4"])["subgroup_effects"]

    # R's survival 3.5-3: coxph(Surv(time, status) ~ rx + age) within each sex.
    expected = [(-0.139255172520, 0.162728439198), (-0.646900998815, 0.178697956528)]
    for level, pair in zip(sex["levels"], expected, strict=True):
        rows = COLON[COLON.sex == level["level"]]
        assert (level["estimate"], level["std_error"]) == pytest.approx(pair, rel=1e-6)
        assert (level["size"], level["events"]) == (len(rows), rows.died.sum())
    (first, first_error), (second, second_error) = expected
    expected_statistic = (first - second) ** 2 / (first_error**2 + second_error**2)
    assert sex["interaction"]["statistic"] == pytest.approx(expected_statistic, rel=1e-6)
    assert [level["level"] for level in nodes["levels"]] == ["No", "Yes"]


def test_level_fails_alone_and_counts_as_smallest_group():
    table = COLON.assign(site=COLON.node4)
    table.loc[table.index[(table.rx == "Lev") & (table.died == 1)][:3], "site"] = "Tiny"

    result = run_subgroup_effects(["site"], table)

    (effect,) = result["subgroup_effects"]
    failed = effect["levels"][1]
    assert (failed["size"], failed["events"], failed["estimate"]) == (3, 3, None)
    assert failed["error"]["code"] == "not_estimable"
    assert effect["interaction"]["df"] == 1
    assert result["sample"]["smallest_group"] == 3
    findings = pipeline.present_result(*pipeline.load_result(result)).findings
    assert "“Tiny” has no estimate" in " ".join(findings)


def test_levels_that_share_clusters_have_no_interaction_test():
    table = COLON.assign(hospital=COLON.id % 40, region=COLON.id % 2)

    sex, region = run_subgroup_effects(["sex", "region"], table, cluster="hospital")[
        "subgroup_effects"
    ]

    assert sex["interaction"]["p_value"] is None
    assert 0 < region["interaction"]["p_value"] < 1


@pytest.mark.parametrize(
    ("term", "column", "message"), [("rx", "sex", "one coefficient"), ("age", "id", "929 levels")]
)
def test_ambiguous_term_and_too_many_levels_are_refused(term, column, message):
    with pytest.raises(Refusal, match=message):
        run_subgroup_effects([column], term=term)


def test_interval_censored_levels_equal_separate_fits():
    table = COLON.assign(
        lower=COLON.years // 1, upper=(COLON.years // 1 + 1).where(COLON.died == 1)
    )
    fields = {"outcome": {"lower": "lower", "upper": "upper"}}
    separate_fit = {"covariates": "C(rx, contr.treatment('Obs')) + age", "where": {"sex": "Male"}}

    (effect,) = run_subgroup_effects(["sex"], table, **fields)["subgroup_effects"]

    expected = analyze(table, ANALYSIS | fields | separate_fit)["coefficients"][1]
    assert effect["levels"][1]["estimate"] == pytest.approx(expected["estimate"], rel=1e-9)


def test_baseline_constraints_do_not_apply_within_levels():
    table = COLON.assign(period=COLON.years > 2)
    row = {"rx": "Obs", "sex": "Male", "age": 60}
    constraints = [{"row": row, "times": [1, 5], "survival": [0.9, 0.5]}]

    result = run_subgroup_effects(["period"], table, baseline_constraints=constraints)

    assert result["subgroup_effects"] == run_subgroup_effects(["period"], table)["subgroup_effects"]
