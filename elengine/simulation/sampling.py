"""Samples the dataset of one run from a design."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from elengine.columns.expressions import compile_time_function
from elengine.core.arrays import FloatArray
from elengine.models.transformation.links import LINKS
from elengine.simulation.designs import LongitudinalDesign, SimulatedGroup, SurvivalDesign
from elengine.simulation.generators import survival
from elengine.simulation.generators.clusters import draw_cluster_effects
from elengine.simulation.generators.longitudinal import (
    CovariateModel,
    LongitudinalGenerator,
    NoiseModel,
)
from elengine.simulation.generators.survival import Arm, ObservedSample, SurvivalGenerator


@dataclass(frozen=True)
class SimulatedDataset:
    table: pa.Table
    censored_proportion: float = np.nan
    # The mean of β'x over the rows. A fitted curve describes the average row, and so includes it.
    covariate_effect: float = 0.0


class DatasetSampler:
    """Samples each run from its own random stream, so that task partitioning cannot change it."""

    def __init__(
        self, design: SurvivalDesign | LongitudinalDesign, seed: int, censoring_scale: float = 1.0
    ) -> None:
        self._design, self._seed = design, seed
        self._generator: Any = (
            build_survival_generator(design, censoring_scale)
            if isinstance(design, SurvivalDesign)
            else build_longitudinal_generator(design)
        )

    def __call__(self, run_index: int) -> SimulatedDataset:
        rng = np.random.default_rng([run_index, self._seed])
        # The analyses refuse values that overflow, and the run is counted as failed.
        with np.errstate(all="ignore"):
            if isinstance(self._design, SurvivalDesign):
                return _draw_survival_dataset(self._design, self._generator, rng)
            return _draw_longitudinal_dataset(self._design, self._generator, rng)


def build_survival_generator(
    design: SurvivalDesign, censoring_scale: float = 1.0
) -> SurvivalGenerator:
    arms = []
    groups = design.groups or [SimulatedGroup(label="all")]
    for group, size in zip(groups, design.group_sizes, strict=True):
        event, censoring = group.event or design.event, group.censoring or design.censoring
        arms.append(
            Arm(
                size,
                event.to_inverse_hazard(),
                censoring.to_inverse_hazard() if censoring else None,
                group.coefficient,
                _build_competing_risk(design, group),
            )
        )
    parameter = 1.0 if design.model_parameter is None else design.model_parameter
    effect: survival.CovariateEffect = survival.apply_aft_effect
    if design.model == "fine_gray":
        effect = survival.build_subdistribution_effect(parameter)
    elif link := LINKS.get(design.model):
        effect = survival.build_transformation_effect(link, parameter)
    return SurvivalGenerator(
        arms,
        [covariate.values.to_inverse_hazard() for covariate in design.covariates],
        np.array([covariate.coefficient for covariate in design.covariates]),
        effect,
        design.entry.to_inverse_hazard() if design.entry else None,
        design.ties == "event",
        censoring_scale,
    )


def _build_competing_risk(
    design: SurvivalDesign, group: SimulatedGroup
) -> survival.CompetingRisk | None:
    if design.competing_event is None:
        return None
    return survival.CompetingRisk(
        (group.competing_event or design.competing_event).to_inverse_hazard(),
        np.array([covariate.competing_coefficient for covariate in design.covariates]),
        group.competing_coefficient,
        is_mixture=design.model == "fine_gray",
    )


def build_longitudinal_generator(design: LongitudinalDesign) -> LongitudinalGenerator:
    process, contamination = design.process, design.errors.contamination
    covariates = [
        CovariateModel(
            covariate.values.to_inverse_hazard(),
            compile_time_function(covariate.trend),
            covariate.unit == "subject",
            covariate.coefficient,
        )
        for covariate in design.covariates
    ]
    noise = NoiseModel(
        design.random_intercept_sd,
        *((process.variance, process.decay) if process else (0.0, 0.0)),
        design.errors.sd,
        *((contamination.probability, contamination.sd) if contamination else (0.0, 0.0)),
    )
    curve = compile_time_function(design.curve)
    return LongitudinalGenerator(
        design.subjects, design.visits, design.time.to_inverse_hazard(), curve, covariates, noise
    )


def _draw_survival_dataset(
    design: SurvivalDesign, generator: SurvivalGenerator, rng: np.random.Generator
) -> SimulatedDataset:
    cluster_columns, cluster_effects = {}, None
    if design.clusters:
        cluster_codes = design.clusters.assign_rows(design.size)
        cluster_columns["cluster"] = cluster_codes + 1
        shared_indices = [
            index for index, item in enumerate(design.covariates) if item.unit == "cluster"
        ]
        cluster_effects = draw_cluster_effects(
            cluster_codes, design.frailty_variance, shared_indices, rng
        )
    sample = generator.draw_sample(rng.standard_exponential, cluster_effects)
    sample = _apply_alterations(design, sample)
    cause_codes = sample.event * (1.0 + sample.latent.is_competing)
    columns: dict[str, Any] = {"time": sample.time, "event": cause_codes}
    columns |= cluster_columns
    if design.entry:
        columns["entry"] = sample.latent.entry
    if design.groups:
        labels = pa.array([group.label for group in design.groups])
        columns["group"] = labels.take(np.arange(len(labels)).repeat(design.group_sizes))
    if gap_distribution := design.inspection_gap:
        bounds = survival.apply_interval_censoring(
            sample, gap_distribution.to_inverse_hazard(), rng.standard_exponential
        )
        columns["lower"], columns["upper"] = bounds
    for covariate, values in zip(design.covariates, sample.latent.covariates.T, strict=True):
        columns[covariate.name] = values
    return SimulatedDataset(pa.table(columns), censored_proportion=1 - float(sample.event.mean()))


def _apply_alterations(design: SurvivalDesign, sample: ObservedSample) -> ObservedSample:
    if design.altered is None:
        return sample
    rows, target = np.array(design.altered.rows) - 1, design.altered.to
    if not isinstance(target, str):
        return survival.set_event_times(sample, rows, target * sample.time[rows])
    survival_scores: FloatArray = sample.latent.linear_predictor * (
        1 if design.model == "accelerated" else -1
    )
    return survival.move_to_extremes(
        sample, rows, target, survival_scores if np.ptp(survival_scores) else sample.time
    )


def _draw_longitudinal_dataset(
    design: LongitudinalDesign, generator: LongitudinalGenerator, rng: np.random.Generator
) -> SimulatedDataset:
    sample = generator.draw_sample(rng)
    response = sample.response.ravel()
    if design.altered:
        response[np.array(design.altered.rows) - 1] += design.altered.shift
    subject_ids = np.arange(1, design.subjects + 1).repeat(design.visits)
    columns: dict[str, Any] = {
        "subject": subject_ids,
        "time": sample.time.ravel(),
        "value": response,
    }
    covariate_effect = 0.0
    for covariate, values in zip(design.covariates, sample.covariates, strict=True):
        columns[covariate.name] = values.ravel()
        covariate_effect += covariate.coefficient * float(values.mean())
    return SimulatedDataset(pa.table(columns), covariate_effect=covariate_effect)
