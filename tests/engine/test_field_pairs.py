"""Each pair of the shared fields, in each kind, has an effect or is refused by name."""

import re
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from elengine import Refusal, analyze, pipeline

DOCUMENT_PATH = Path(__file__).parents[2] / "docs" / "field-combinations.md"
ROW_COUNT, ROWS_PER_SUBJECT = 96, 2
FIELD_NAMES = (
    *("subject", "cluster", "sampling_weights", "weights", "covariance", "calibration"),
    *("competing_values", "entry", "by", "diagnostics", "lower"),
    *("sensitivity", "masked_outliers", "adjustment", "baseline_constraints", "subgroup_effects"),
    *("concordance", "ns"),
)
# What a refusal may name in place of a field.
MESSAGE_TERMS = {
    "competing_values": "/outcome/event",
    "covariance": "sandwich",
    "sensitivity": "diagnostics",
    "masked_outliers": "diagnostics",
    "ns": "/covariates",
}
REGRESSIONS = ("transformation_model", "estimating_equations")
SURVIVAL = {"type": "survival", "at": 6}
INCIDENCE = {"type": "cumulative_incidence", "at": 6}
VALUE_FIELDS = {"outcome": {"value": "value"}, "covariates": "age + arm"}
# For each kind: its required fields, and those that replace them with `competing_values`.
KIND_FIELDS = {
    "functional": ({"parameters": [SURVIVAL]}, {"parameters": [INCIDENCE]}),
    "survival_curve": ({"times": [6]}, {}),
    "comparison": ({"group": "arm", "parameter": SURVIVAL}, {"parameter": INCIDENCE}),
    "transformation_model": ({"covariates": "age + arm"}, {"model": "cause_specific_cox"}),
    "aft_model": ({"covariates": "age + arm", "method": "least_squares"}, {}),
    "estimating_equations": (VALUE_FIELDS, {}),
    "longitudinal_model": (VALUE_FIELDS | {"time": "visit"}, {}),
    "robust_longitudinal_model": (VALUE_FIELDS | {"time": "visit", "interior_knots": 0}, {}),
    "provider_profile": ({"provider": "hospital", "horizon": 6}, {}),
}


def make_table():
    generator = np.random.default_rng(1)
    time = 1 + generator.exponential(6, ROW_COUNT).round(1)
    status = generator.choice(3, ROW_COUNT, p=[0.2, 0.6, 0.2])
    row_indices = np.arange(ROW_COUNT)
    return {
        "time": time,
        "status": status,
        "entry": np.where(row_indices % 3 == 0, time / 2, 0),
        "lower": np.floor(time),
        "upper": np.where(status == 1, np.floor(time) + 2, np.nan),
        "value": generator.normal(size=ROW_COUNT),
        "age": generator.normal(60, 10, ROW_COUNT),
        "visit": generator.integers(6, size=ROW_COUNT),
        "arm": row_indices % 2,
        "sex": row_indices // 2 % 2,
        "ward": row_indices // 4 % 2,
        "patient": row_indices,
        "repeated_patient": row_indices // ROWS_PER_SUBJECT,
        "hospital": row_indices // 8,
        "count": generator.integers(1, 4, ROW_COUNT),
        "inverse_probability": generator.uniform(1, 3, ROW_COUNT),
    }


TABLE = make_table()


def build_specification(kind, field_names):
    required_fields, competing_fields = KIND_FIELDS[kind]
    event = {"column": "status", "event_values": [1], "censored_values": [0, 2]}
    if "competing_values" in field_names:
        event |= {"censored_values": [0], "competing_values": [2]}
        required_fields = required_fields | competing_fields
    has_value_outcome = "outcome" in required_fields
    outcome = required_fields.get("outcome", {"time": "time", "event": event})
    if "lower" in field_names:
        outcome = {"lower": "lower", "upper": "upper"}
    if "competing_values" in field_names:
        outcome = outcome | {"event": event}
    if "entry" in field_names:
        outcome = outcome | {"entry": "entry"}
    values = {
        "subject": "repeated_patient" if has_value_outcome else "patient",
        "cluster": "hospital",
        "sampling_weights": "inverse_probability",
        "weights": "count",
        "covariance": "model_based" if kind == "longitudinal_model" else "sandwich",
        "calibration": "chi_square",
        "by": "sex",
        "diagnostics": {},
        "adjustment": {"covariates": "age"},
        "baseline_constraints": [{"row": {"age": 60, "arm": 0}, "times": [6], "survival": [0.6]}],
        "subgroup_effects": {"term": "arm", "by": ["ward"]},
        "concordance": True,
    }
    optional_fields = {name: values[name] for name in field_names if name in values}
    if "ns" in field_names:
        optional_fields["covariates"] = "ns(age, df=2) + arm"
    searches = {
        "sensitivity": {"term": "1" if kind == "comparison" else "arm", "max_fraction": 0.011},
        "masked_outliers": True,
    }
    if diagnostics := {name: searches[name] for name in field_names if name in searches}:
        units = (
            {"units": ["cases"]} if "masked_outliers" in diagnostics and kind in REGRESSIONS else {}
        )
        optional_fields["diagnostics"] = diagnostics | units
    return {"kind": kind} | required_fields | optional_fields | {"outcome": outcome}


@cache
def run_fields(kind, *field_names):
    """Return the result without its provenance, or the message of the refusal."""
    try:
        result = analyze(TABLE, build_specification(kind, field_names))
    except Refusal as refusal:
        return refusal.message
    assert pipeline.present_result(*pipeline.load_result(result)).findings
    errors = [group["error"] for group in result.get("subgroups", []) if group["error"]]
    return errors[0]["detail"] if errors else result | {"provenance": None}


def run_pair(kind, *field_names):
    return run_fields(kind, *sorted(field_names))


def is_refused(kind, *field_names):
    return isinstance(run_pair(kind, *field_names), str)


def requires_effect(kind, field_name, other_names):
    """Return whether adding `field_name` to `other_names` must change the result on `TABLE`."""
    if field_name == "calibration":  # otherwise the default may be χ² too
        return "cluster" in other_names
    if field_name == "diagnostics":  # the searches imply it
        return not other_names & {"sensitivity", "masked_outliers"}
    # With a time outcome, each subject has one row.
    return field_name != "subject" or "outcome" in KIND_FIELDS[kind][0]


def contains_term(message, term):
    return term != "by" and re.search(rf"(?<!\w){term}(?!\w)", message)  # "by" is also a word


@pytest.mark.parametrize("kind", KIND_FIELDS)
def test_each_pair_has_an_effect_or_is_refused_by_name(kind):
    assert not is_refused(kind)
    for names in [*combinations(FIELD_NAMES, 1), *combinations(FIELD_NAMES, 2)]:
        outcome = run_pair(kind, *names)
        if isinstance(outcome, str):
            # A field that the kind refuses alone is the cause, whatever is beside it.
            causes = [name for name in names if is_refused(kind, name)] or names
            terms = [*causes, *(MESSAGE_TERMS[name] for name in causes if name in MESSAGE_TERMS)]
            assert any(contains_term(outcome, term) for term in terms), (names, outcome)
            continue
        assert not any(is_refused(kind, name) for name in names)
        for name in names:
            other_names = set(names) - {name}
            if requires_effect(kind, name, other_names):
                assert outcome != run_pair(kind, *other_names), (name, other_names)


def format_names(names):
    return ", ".join(f"`{name}`" for name in names)


def format_row(field_name):
    """Return the kinds that take `field_name`, and the fields that they refuse beside it."""
    kinds = [kind for kind in KIND_FIELDS if not is_refused(kind, field_name)]
    other_kinds = [kind for kind in KIND_FIELDS if kind not in kinds]
    conflicts = {}
    for name in (name for name in FIELD_NAMES if name != field_name):
        shared_kinds = [kind for kind in kinds if not is_refused(kind, name)]
        if refusing_kinds := [kind for kind in shared_kinds if is_refused(kind, field_name, name)]:
            scope = "" if refusing_kinds == shared_kinds else f"in {format_names(refusing_kinds)}: "
            conflicts.setdefault(scope, []).append(name)
    kinds_text = f"All but {format_names(other_kinds)}" if other_kinds else "All"
    return [
        f"`{field_name}`",
        format_names(kinds) if len(kinds) <= len(other_kinds) else kinds_text,
        "; ".join(scope + format_names(names) for scope, names in sorted(conflicts.items())),
    ]


def format_table():
    rows = [["Field", "Kinds", "Refused with"], ["---"] * 3, *map(format_row, FIELD_NAMES)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def test_documented_table_matches_the_engine():
    table = format_table()

    assert table in DOCUMENT_PATH.read_text(), f"{DOCUMENT_PATH.name} needs this table:\n{table}"
