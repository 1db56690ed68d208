"""The population of each type of design, from which the kinds derive their true values."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from elengine.columns.design import INTERCEPT
from elengine.columns.expressions import compile_time_function
from elengine.core.arrays import FloatArray
from elengine.families.estimands import Lifetimes
from elengine.simulation.designs import LongitudinalDesign, SurvivalDesign
from elengine.simulation.generators.lattice import LATTICE_SIZE, Lattice
from elengine.simulation.generators.population import LifetimeDistribution
from elengine.simulation.generators.survival import Population
from elengine.simulation.sampling import build_survival_generator

GROUP_TERM_PATTERN = re.compile(r"(?:group|C\(group.*\))\[T\.(.+)\]")


class SurvivalPopulation:
    """The `SurvivalTruth` of `design`."""

    def __init__(self, design: SurvivalDesign) -> None:
        self._design = design
        self.model, self.model_parameter = design.model, design.model_parameter
        self.frailty_variance = design.frailty_variance
        self.group_labels = [group.label for group in design.groups]

    def build_lifetimes(
        self, start_time: float | None, group: str | None = None
    ) -> LifetimeDistribution:
        """Return the distribution in `group`, or pooled over all groups.

        It is conditional on survival to the earliest entry and to `start_time`.
        """
        arms = self._arm_populations
        if group is not None:
            arms = [arms[self.group_labels.index(group)]]
        lifetimes = LifetimeDistribution.from_mixture(
            [arm.latent.lifetime for arm, _ in arms],
            [arm.weights * size for arm, size in arms],
            [arm.latent.is_competing for arm, _ in arms],
        )
        if self._design.entry:
            lifetimes = lifetimes.truncate_left(float(arms[0][0].latent.entry.min()))
        return lifetimes if start_time is None else lifetimes.truncate_left(start_time)

    def compute_win_probability(
        self, start_time: float | None, group: str, reference_group: str, horizon: float = math.inf
    ) -> float:
        """Return the win probability of `group`, in which two who reach `horizon` tie."""
        distributions = [
            self.build_lifetimes(start_time, name) for name in (group, reference_group)
        ]
        lifetimes, reference = (
            LifetimeDistribution.from_mixture([np.minimum(item.times, horizon)], [item.masses])
            for item in distributions
        )
        return lifetimes.compute_win_probability(reference)

    def derive_coefficients(
        self,
        labels: Sequence[str],
        is_same_model: bool,
        compute_intercept: Callable[[Lifetimes], float] | None = None,
    ) -> dict[str, float]:
        """Return the true coefficients by label, or {} if the regression is misspecified.

        Omitting a covariate with a nonzero effect changes what the other coefficients estimate.
        """
        coefficients = {item.name: item.coefficient for item in self._design.covariates}
        group_coefficients = {group.label: group.coefficient for group in self._design.groups}
        group_terms = {
            label: term_match[1]
            for label in labels
            if (term_match := GROUP_TERM_PATTERN.fullmatch(label))
        }
        reference_coefficients = {
            value
            for label, value in group_coefficients.items()
            if label not in group_terms.values()
        }
        if len(reference_coefficients) > 1 or any(group.event for group in self._design.groups):
            return {}
        reference = next(iter(reference_coefficients), 0.0)
        coefficients |= {
            label: group_coefficients[level] - reference for label, level in group_terms.items()
        }
        scale_labels = [label for label in labels if label.startswith("scale:")]
        if not _is_correctly_specified(coefficients, set(labels) - set(scale_labels)):
            return {}
        has_effects = any(coefficients.values()) or self._design.has_competing_effects
        if has_effects and not is_same_model:
            return {}
        if INTERCEPT in labels and is_same_model and compute_intercept:
            coefficients[INTERCEPT] = reference + compute_intercept(self._build_baseline())
        return coefficients | dict.fromkeys(scale_labels, 0.0)

    def _build_baseline(self) -> LifetimeDistribution:
        lattice = Lattice()
        return LifetimeDistribution.from_mixture(
            [self._design.event.to_inverse_hazard()(lattice(LATTICE_SIZE))], [lattice.weights]
        )

    @cached_property
    def _arm_populations(self) -> list[tuple[Population, float]]:
        """Each arm's population, with its size before left truncation."""
        generator = build_survival_generator(self._design)
        populations = [(generator.build_population(arm), arm.size) for arm in generator.arms]
        return [
            (population, size / population.entry_probability) for population, size in populations
        ]


class LongitudinalPopulation:
    """The `LongitudinalTruth` of `design`."""

    def __init__(self, design: LongitudinalDesign) -> None:
        self._design = design

    def evaluate_curve(self, times: FloatArray) -> FloatArray:
        return compile_time_function(self._design.curve)(times)

    def find_constant_level(self) -> float | None:
        """Return the value of the curve, or None if it varies over the design's times."""
        values = self.evaluate_curve(
            self._design.time.to_inverse_hazard()(np.linspace(0.01, 5, 50))
        )
        return float(values[0]) if np.ptp(values) == 0 else None

    def derive_coefficients(self, labels: Sequence[str]) -> dict[str, float] | None:
        """Return the true coefficients by label, or None if `labels` misspecify the model."""
        coefficients = {
            covariate.name: covariate.coefficient for covariate in self._design.covariates
        }
        return coefficients if _is_correctly_specified(coefficients, labels) else None


def _is_correctly_specified(coefficients: Mapping[str, float], labels: Collection[str]) -> bool:
    """Return whether `labels` are untransformed columns and include every nonzero coefficient."""
    required_names = {name for name, value in coefficients.items() if value}
    return required_names <= set(labels) <= {*coefficients, INTERCEPT}
