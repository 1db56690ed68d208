"""Validation of a `provider_profile` request against its data."""

from dataclasses import dataclass, replace

from elengine.analyses.provider_profile.request import ProviderProfileAnalysis
from elengine.columns.design import get_reference_levels, read_covariates
from elengine.columns.frame import Frame
from elengine.columns.outcomes import read_right_censored
from elengine.columns.rows import Rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.results import Sample
from elengine.core.errors import NotEstimable, TooLarge
from elengine.core.samples import to_cause_codes
from elengine.core.ties import add_tie_tolerance
from elengine.families.regression.identification import require_variation_within_risk_sets
from elengine.models.providers.case_mix import ProviderSample
from elengine.models.transformation.fitting import SurvivalData

MAX_PROVIDERS = 50_000


@dataclass(frozen=True)
class Inputs:
    """Validated inputs of a `provider_profile` analysis."""

    spec: ProviderProfileAnalysis
    used_rows: UsedRows
    sample: Sample
    provider_names: list[str]
    patients: ProviderSample
    stratified_data: SurvivalData | None  # None without covariates
    coefficient_names: list[str]
    reference_levels: dict[str, str]


def prepare_inputs(spec: ProviderProfileAnalysis, frame: Frame) -> Inputs:
    """Validate `spec` against `frame`, and return the patients with their events to the horizon."""
    rows = Rows(frame, spec)
    outcome = read_right_censored(rows, spec.outcome)
    # Not `read_labels`: a small provider is withheld alone, so `smallest_group` does not count it.
    providers = frame.get_labels(spec.provider)
    rows.mark_excluded(providers.codes < 0, f"missing:{spec.provider}")
    covariates = read_covariates(rows, spec.covariates or "1")
    used_rows = rows.finalize_rows()
    providers, censored_sample = used_rows.take_labels(providers), outcome.to_sample(used_rows)
    _check_provider_count(spec.provider, len(providers.levels))
    # Time at risk after the last event adds nothing, so later times need no truncation.
    event = censored_sample.event & (censored_sample.time <= add_tie_tolerance(spec.horizon))
    if not event.any():
        raise NotEstimable.from_message(
            f"There are no events up to the horizon {spec.horizon:g}, so none are expected.",
            pointer="/horizon",
        )
    design = covariates.build_design(used_rows, intercept=False)
    patients = ProviderSample(
        replace(censored_sample, cause_codes=to_cause_codes(event)),
        providers.codes,
        len(providers.levels),
        design.matrix,
    )
    if stratified_data := patients.build_stratified_data():
        require_variation_within_risk_sets(
            stratified_data, design.names, design.matrix[:, :0], "providers"
        )
    return Inputs(
        spec,
        used_rows,
        used_rows.summarize_sample(patients.sample.event_count),
        providers.levels,
        patients,
        stratified_data,
        design.names,
        get_reference_levels(design),
    )


def _check_provider_count(column: str, provider_count: int) -> None:
    if provider_count < 2:
        message = f"Column '{column}' has 1 level among the rows used; a profile needs at least 2."
        raise NotEstimable.from_message(message, pointer="/provider", column=column)
    if provider_count > MAX_PROVIDERS:
        message = (
            f"Column '{column}' has {provider_count:,} levels; a profile takes at most "
            f"{MAX_PROVIDERS:,} providers."
        )
        raise TooLarge.from_message(message, pointer="/provider", column=column)
