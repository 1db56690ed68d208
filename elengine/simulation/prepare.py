"""Validates a simulation before any run: its design, and each analysis against that design."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from elengine.columns.frame import Frame
from elengine.columns.references import resolve_required_columns
from elengine.columns.rows import MAX_MAGNITUDE
from elengine.columns.selection import filter_rows
from elengine.contract.fields import Analysis
from elengine.core.arrays import FloatArray
from elengine.core.errors import ErrorDetail, InvalidSpecification, Refusal, TooLarge
from elengine.core.limits import Limits
from elengine.registry import KINDS
from elengine.simulation.designs import LongitudinalDesign, SurvivalDesign
from elengine.simulation.distributions import Constant, Poisson
from elengine.simulation.generators import survival
from elengine.simulation.generators.survival import LatentSample, Population
from elengine.simulation.request import Simulation
from elengine.simulation.sampling import DatasetSampler, build_survival_generator

MAX_ROWS_ANALYZED = 10**9
MIN_ENTRY_PROBABILITY = 0.01
# The tolerance on the censored proportion, and the probability that is treated as zero.
PROPORTION_TOLERANCE, NEGLIGIBLE_PROBABILITY = 0.005, 1e-6
# An analysis is refused if input validation fails on this many runs, or that many rows.
MAX_TRIAL_RUNS, MAX_TRIAL_ROWS = 50, 1_000_000


def prepare_simulation(spec: Simulation, max_checked_cells: int | None = None) -> float:
    """Validate `spec` without fitting a model, and return the scale factor for follow-up."""
    design, limits = spec.design, Limits(max_checked_cells=max_checked_cells)
    if (total_rows := spec.runs * design.row_count * len(spec.analyses)) > MAX_ROWS_ANALYZED:
        message = f"runs × rows × analyses is {total_rows:,}; the limit is {MAX_ROWS_ANALYZED:,}."
        raise TooLarge.from_message(message, pointer="/runs")
    with prefix_refusals("/design"), np.errstate(all="ignore"):
        resolve_required_columns(design, [], limits)
        limits.check_cell_count(design.row_count * len(design.column_names) * len(spec.analyses))
        censoring_scale = (
            _calibrate_censoring_scale(design) if isinstance(design, SurvivalDesign) else 1.0
        )
        sampler = DatasetSampler(design, spec.seed, censoring_scale)
        if isinstance(design, LongitudinalDesign):
            _require_finite(np.asarray(sampler(0).table["value"]), "The curve or a trend")
    for index, analysis in enumerate(spec.analyses):
        with prefix_refusals(f"/analyses/{index}", f"Analysis {index + 1}: "):
            _require_columns(analysis, design.column_names, limits)
            _require_usable_dataset(
                analysis, sampler, limits, min(MAX_TRIAL_RUNS, MAX_TRIAL_ROWS // design.row_count)
            )
    return censoring_scale


@contextmanager
def prefix_refusals(pointer: str, message_prefix: str = "") -> Iterator[None]:
    """Prefix a refusal's JSON pointers with `pointer`, and its text with `message_prefix`."""
    try:
        yield
    except Refusal as refusal:
        error_details = refusal.error_details or [ErrorDetail(refusal.message)]
        prefixed_details = [
            replace(detail, pointer=pointer + (detail.pointer or "")) for detail in error_details
        ]
        raise refusal.replace_text(message_prefix + refusal.message, prefixed_details) from None


def _require_columns(analysis: Analysis, columns: list[str], limits: Limits) -> None:
    try:
        resolve_required_columns(analysis, columns, limits)
    except InvalidSpecification as refusal:
        message = f"{refusal.message} The design's columns are {', '.join(columns)}."
        raise InvalidSpecification(message, refusal.error_details) from None


def _require_usable_dataset(
    analysis: Analysis, sampler: DatasetSampler, limits: Limits, trial_count: int
) -> None:
    for run_index in range(trial_count):
        try:
            KINDS[analysis.kind].prepare_inputs(
                analysis, filter_rows(Frame(sampler(run_index).table, limits), analysis)[0]
            )
        except InvalidSpecification, TooLarge:
            raise
        except Refusal as refusal:
            cause = refusal.message
        else:
            return
    raise InvalidSpecification(f"It can use none of the datasets that were tried. {cause}")


def _calibrate_censoring_scale(design: SurvivalDesign) -> float:
    gap_distribution = design.inspection_gap
    if isinstance(gap_distribution, Poisson) or (
        isinstance(gap_distribution, Constant) and gap_distribution.value == 0
    ):
        message = "The gap between inspections must never be 0."
        raise InvalidSpecification.from_message(message, pointer="/inspection_gap")
    generator = build_survival_generator(design)
    entrants, weights = _pool_entrants(
        design, list(map(generator.build_population, generator.arms))
    )
    censoring_scale, target_proportion = 1.0, design.censored_proportion
    if target_proportion is not None:
        _require_scalable(design)
        censoring_scale = survival.compute_censoring_scale(entrants, weights, target_proportion)
    _, event = generator.apply_censoring(
        replace(entrants, follow_up=censoring_scale * entrants.follow_up)
    )
    censored_proportion = float(np.average(~event, weights=weights))
    if target_proportion is not None and not (
        censoring_scale > 0 and abs(censored_proportion - target_proportion) <= PROPORTION_TOLERANCE
    ):
        message = "No length of follow-up censors that proportion, since so many times are tied."
        raise InvalidSpecification.from_message(message, pointer="/censored_proportion")
    if censored_proportion > 1 - NEGLIGIBLE_PROBABILITY:
        message = "Follow-up always ends before the event, so no event would be seen."
        raise InvalidSpecification.from_message(message, pointer="/censoring")
    return censoring_scale


def _pool_entrants(
    design: SurvivalDesign, populations: list[Population]
) -> tuple[LatentSample, FloatArray]:
    """Return the subjects who survive to entry, weighted by the arms' sizes in a run."""
    samples, weights = [], []
    for population, size in zip(populations, design.group_sizes, strict=True):
        _require_finite(
            population.latent.lifetime[
                population.weights > NEGLIGIBLE_PROBABILITY * population.weights.max()
            ],
            "A time",
        )
        if population.entry_probability < MIN_ENTRY_PROBABILITY:
            message = f"Under {MIN_ENTRY_PROBABILITY:.0%} of people would live to their entry."
            raise InvalidSpecification.from_message(message, pointer="/entry")
        samples.append(
            replace(population.latent, covariates=population.latent.covariates[:, :0]).select_rows(
                population.entry_mask
            )
        )
        weights.append(
            population.weights[population.entry_mask] * size / population.entry_probability
        )
    return LatentSample.concatenate(samples), np.concatenate(weights)


def _require_scalable(design: SurvivalDesign) -> None:
    overrides = [group.censoring for group in design.groups] or [None]
    distributions = [override or design.censoring for override in overrides]
    if any(
        distribution is None or isinstance(distribution, Poisson) for distribution in distributions
    ):
        message = "censored_proportion needs a censoring distribution to scale, and not Poisson's."
        raise InvalidSpecification.from_message(message, pointer="/censored_proportion")


def _require_finite(values: FloatArray, description: str) -> None:
    if not (np.abs(values) <= MAX_MAGNITUDE).all():
        raise InvalidSpecification(
            f"{description} is undefined, or beyond {MAX_MAGNITUDE:g}, in this design; "
            "check its coefficients and scales."
        )
