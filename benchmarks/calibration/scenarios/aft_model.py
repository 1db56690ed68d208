"""Scenarios for `aft_model`."""

from collections.abc import Iterator

from benchmarks.calibration.designs import (
    HEAVY_FRACTION,
    LIGHT_FRACTION,
    REGRESSION_FIELDS,
    TWO_COVARIATES,
    Fields,
    make_survival_design_factory,
)
from benchmarks.calibration.scenario import SMALL_SAMPLE_SIZES, BaseScenario, Scenario

ERROR_MODEL = {"event": {"distribution": "lognormal", "log_sd": 0.7}, "model": "accelerated"}


def make_method_analyses(method: str, **fields: str) -> dict[str, Fields]:
    return {method: REGRESSION_FIELDS | {"method": method} | fields}


def iter_scenarios() -> Iterator[BaseScenario]:
    kind, light, heavy = "aft_model", (LIGHT_FRACTION,), (HEAVY_FRACTION,)
    design = make_survival_design_factory(covariates=TWO_COVARIATES, **ERROR_MODEL)
    # A search for the limits takes over 0.1 s a run, so these methods get only the hardest cells.
    yield Scenario(kind, design, make_method_analyses("gehan"), sample_sizes=(30,))
    yield Scenario(
        kind, design, make_method_analyses("gehan"), sample_sizes=(100,), fractions=heavy
    )
    for method in ("log_rank", "buckley_james"):
        yield Scenario(
            kind, design, make_method_analyses(method), sample_sizes=(30,), fractions=heavy
        )
    yield Scenario(
        kind,
        design,
        make_method_analyses("least_squares"),
        sample_sizes=SMALL_SAMPLE_SIZES,
        fractions=light,
    )
    # Under light censoring most runs search, with four times as many proposals.
    single_covariate_design = make_survival_design_factory(
        covariates=TWO_COVARIATES[:1], **ERROR_MODEL
    )
    yield Scenario(
        kind,
        single_covariate_design,
        make_method_analyses("quantile", covariates="x"),
        sample_sizes=(30,),
        fractions=light,
    )
    quantile_fields = make_method_analyses("quantile")["quantile"]
    yield Scenario(kind, design, {"quantile": quantile_fields}, fractions=heavy)
    # Follow-up has an upper bound, as in a trial, so part of the distribution is never observed.
    censoring = {"distribution": "uniform", "min": 0.5, "max": 1}
    bounded_design = make_survival_design_factory(
        covariates=TWO_COVARIATES, censoring=censoring, **ERROR_MODEL
    )
    yield Scenario(
        kind,
        bounded_design,
        {"quantile, bounded follow-up": quantile_fields},
        fractions=heavy,
    )
