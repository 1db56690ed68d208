"""Metamorphic relations: changes of a job that must leave its result unchanged.

Each takes a job's table and specification, and returns an `EquivalentJob`, or None if it does not
apply.
"""

from dataclasses import dataclass

import numpy as np

from elengine import Refusal, analyze
from tests.support.hard_tables import TIME_COLUMNS
from tests.support.result_checks import get_numbers, iter_records

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-6
TIME_FIELDS = ("at", "horizon", "times", "start_time")
TIME_FACTOR = 2.0**-20  # a power of two, so that ties survive the multiplication
COVARIATE_UNIT = 3e6
# In standard errors. Further out, rounding decides where an empirical likelihood becomes zero.
MAX_LIMIT_DISTANCE = 10
MAX_REPEATED_ROW_COUNT = 1_000
# Results that depend on the order of random draws, or list rows or clusters.
IGNORED_PATHS = ("/diagnostics", "/goodness_of_fit")


@dataclass(frozen=True)
class EquivalentJob:
    """A job in which each estimate is that of the original job, or that times `factor`."""

    table: dict
    spec: dict
    factor: float = 1.0


def take_rows(table, row_indices):
    return {name: column[row_indices] for name, column in table.items()}


def is_resampled(spec):
    return isinstance(spec.get("calibration"), dict)


def omit_fields(spec, *names):
    return {name: value for name, value in spec.items() if name not in names}


def scale_time_fields(value, is_time=False):
    """Return the specification `value` with its `TIME_FIELDS` multiplied by `TIME_FACTOR`."""
    if isinstance(value, dict):
        return {name: scale_time_fields(item, name in TIME_FIELDS) for name, item in value.items()}
    if isinstance(value, list):
        return [scale_time_fields(item, is_time) for item in value]
    return value * TIME_FACTOR if is_time else value


def reverse_rows(table, spec):
    if is_resampled(spec):
        return None
    return EquivalentJob(take_rows(table, slice(None, None, -1)), spec)


def change_time_unit(table, spec):
    # The minimiser of a quantile's loss need not be unique, and rounding then chooses it.
    if spec.keys() & {"null", "where"} or spec.get("method") == "quantile":
        return None
    scaled = {name: table[name] * TIME_FACTOR for name in (*TIME_COLUMNS, "visit")}
    return EquivalentJob(table | scaled, scale_time_fields(spec), TIME_FACTOR)


def change_covariate_unit(table, spec):
    if "x0" not in str(spec) or spec.keys() & {"null", "predict", "baseline_constraints"}:
        return None
    scaled = {"x0": table["x0"] / COVARIATE_UNIT}
    return EquivalentJob(table | scaled, spec, COVARIATE_UNIT)


def rescale_sampling_weights(table, spec):
    if not (name := spec.get("sampling_weights")):
        return None
    return EquivalentJob(table | {name: table[name] * 1e5}, spec)


def repeat_weighted_rows(table, spec):
    name = spec.get("weights")
    if not name or not 0 < table[name].sum() <= MAX_REPEATED_ROW_COUNT:
        return None
    repeated = take_rows(table, np.repeat(np.arange(len(table[name])), table[name]))
    return EquivalentJob(repeated, omit_fields(spec, "weights", "id"))


def rename_units(table, spec):
    """Relabel the subjects, clusters and strata, so that their sorted order is reversed."""
    renamed = {}
    for name in filter(None, map(spec.get, ("subject", "cluster", "strata"))):
        labels = sorted(set(table[name]) - {None}, reverse=True)
        new_labels = {label: f"U{index:04}" for index, label in enumerate(labels)}
        renamed[name] = np.array([new_labels.get(label) for label in table[name]], object)
    if not renamed or is_resampled(spec) or "predict" in spec:
        return None
    if any(name in str(omit_fields(spec, "subject", "cluster", "strata")) for name in renamed):
        return None
    return EquivalentJob(table | renamed, spec)


def add_singleton_clusters(table, spec):
    if "sampling_weights" not in spec or spec.keys() & {"cluster", "subject"}:
        return None
    if is_resampled(spec) or "masked_outliers" in spec.get("diagnostics", {}):
        return None
    return EquivalentJob(table, spec | {"cluster": "id"})


RELATIONS = (
    reverse_rows,
    change_time_unit,
    change_covariate_unit,
    rescale_sampling_weights,
    repeat_weighted_rows,
    rename_units,
    add_singleton_clusters,
)


def run_job(table, spec):
    """Return the result, or the `Refusal`."""
    try:
        return analyze(table, spec)
    except Refusal as refusal:
        return refusal


def collect_estimate(record):
    """Return the estimate, standard error and limits of `record`, with NaN for a remote limit."""
    estimate, std_error = (get_numbers(record, name) for name in ("estimate", "std_error"))
    limits = np.array([get_numbers(record.get("interval"), side) for side in ("lower", "upper")])
    limits[np.abs(limits - estimate) > MAX_LIMIT_DISTANCE * std_error] = np.nan
    return np.array([estimate, std_error, *limits])


def collect_values(result):
    """Return, by JSON pointer, each estimate with its limits and error, and each p-value."""
    values = {}
    for path, record in iter_records(result):
        if any(part in path for part in IGNORED_PATHS) or path.endswith("/ratio"):
            continue
        if "estimate" in record and not isinstance(record["estimate"], list):
            values[f"{path}/{record.get('name', 'estimate')}"] = collect_estimate(record)
        if "p_value" in record:
            values[f"{path}/p_value"] = get_numbers(record, "p_value")
    return values


def are_close(actual, expected, absolute_tolerance=0.0):
    """Return whether the arrays agree, relative to the largest entry of `expected`."""
    tolerance = RELATIVE_TOLERANCE * np.nan_to_num(np.abs(expected)).max() + absolute_tolerance
    return np.allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=True)


def check_equivalent(first, second, factor):
    """Assert that the outcomes `first` and `second` of equivalent jobs agree."""
    assert type(first) is type(second), f"{str(first)[:200]} became {str(second)[:200]}"
    if isinstance(first, Refusal):
        return
    if any(warning["code"] == "variance_at_zero" for warning in first["warnings"]):
        return  # the small-sample correction depends on how near to zero the optimiser stops
    first_values, second_values = collect_values(first), collect_values(second)
    assert first_values.keys() == second_values.keys(), "the results have different records"
    for path, expected in first_values.items():
        actual = second_values[path]
        if factor != 1 and first["kind"] == "aft_model":
            # A change of unit shifts the intercept, and so the random search for every limit.
            if path.endswith(("Intercept", "p_value")):
                continue
            actual, expected = actual[0], expected[0]
        assert any(
            are_close(actual / divisor, expected, ABSOLUTE_TOLERANCE) for divisor in (1, factor)
        ), f"{path}: {expected} became {actual}"


def check_deletion_against_refit(table, spec, result):
    """Assert that `estimates_without` of the most influential unit are those of a refit."""
    diagnostics = result.get("diagnostics") or {}
    if spec.get("diagnostics", {}).get("deletion") == "one_step" or result.get("interval_censored"):
        return
    if spec["kind"] in ("longitudinal_model", "robust_longitudinal_model"):
        return  # deletion keeps the variance components and knots
    for unit, suffix in (("row", ""), ("subject", "_subjects"), ("cluster", "_clusters")):
        for record in (diagnostics.get(f"most_influential{suffix}") or [])[:1]:
            if unit == "row":
                is_deleted = np.arange(len(table["id"])) == record["row"] - 1
            else:
                is_deleted = table[spec.get(unit) or spec["subject"]] == record[unit]
            if unit == "row" and (name := spec.get("weights")):
                remaining = table | {name: table[name] - is_deleted}
            else:
                remaining = take_rows(table, ~is_deleted)
            refit = run_job(remaining, omit_fields(spec, "diagnostics"))
            if isinstance(refit, Refusal):
                continue
            records = refit.get("coefficients") or refit.get("contrasts") or refit["parameters"]
            for actual, expected in zip(record["estimates_without"], records, strict=False):
                if actual is not None and expected["estimate"] is not None:
                    assert are_close(actual, expected["estimate"], ABSOLUTE_TOLERANCE), (
                        f"without a {unit}: {actual}, but a refit gives {expected['estimate']}"
                    )
