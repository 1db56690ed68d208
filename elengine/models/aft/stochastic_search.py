"""Profiles of a discontinuous statistic: Newton steps, then a seeded random search.

W is roughly quadratic, with small discontinuities. The multipliers and the score's secants give the
gradient of the quadratic trend, in any dimension. Random proposals around the best points then find
the local minima.
"""

import math

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.inference.inversion import find_confidence_limit
from elengine.models.aft.region import ConfidenceRegion, Evaluation, project_orthogonal

MAX_START_ATTEMPTS = 200
NEWTON_STEPS = 8
# Proposals for each limit, and their budget in events × coefficients. As W gets more expensive, it
# also gets smoother or has too many dimensions for a random search to help.
MAX_PROPOSALS, MIN_PROPOSALS, PROPOSAL_BUDGET = 100, 10, 600_000
# A quantile's W jumps by one row's contribution, and the other methods' only by one pair's.
QUANTILE_PROPOSAL_FACTOR = 4
# Proposals are drawn around the best points and their mean, at a decreasing scale (in standard
# errors).
ELITE_COUNT = 4
INITIAL_PROPOSAL_SCALE, FINAL_PROPOSAL_SCALE = 3.0, 0.15
# A proposal's mean offset beyond the best limit so far, as a fraction of its scale.
MEAN_OVERSHOOT = 0.2
# Limits are located to these fractions of their offset: coarsely at first, finely at the end.
COARSE_TOLERANCE, FINE_TOLERANCE = 0.03, 1e-4
# Merit values are compared to this many decimals, so that rounding cannot change the search path.
MERIT_DECIMALS = 6
# Above LARGE_STATISTIC the p-value is too small for local minima to matter, so the proposal count
# is divided by PROPOSAL_DIVISOR.
LARGE_STATISTIC, PROPOSAL_DIVISOR = 50.0, 5


def compute_proposal_count(event_count: float, coefficient_count: int, is_quantile: bool) -> int:
    """Return the number of random proposals for each confidence limit."""
    base_count = int(
        np.clip(PROPOSAL_BUDGET / event_count / coefficient_count, MIN_PROPOSALS, MAX_PROPOSALS)
    )
    return base_count * (QUANTILE_PROPOSAL_FACTOR if is_quantile else 1)


def find_feasible_point(region: ConfidenceRegion) -> Evaluation | None:
    """Return a point of `region` near the estimate, or None if heavy ties make W skip it.

    The estimate itself is unsuitable: it is a vertex, where ties give W an isolated value.
    """
    rng, dimension = np.random.default_rng(0), len(region.estimate)
    best = Evaluation(np.zeros(dimension), math.inf, None)
    for attempt in range(MAX_START_ATTEMPTS):
        scale = 10 ** rng.uniform(-2, 0.5 if attempt else -2) / math.sqrt(dimension)
        evaluation = region.evaluate_point(best.point + scale * rng.standard_normal(dimension))
        best = evaluation if evaluation.statistic < best.statistic else best
        if best.statistic <= region.critical_value / 4:
            break
    return best if best.statistic <= region.critical_value else None


class NonsmoothProfile:
    """The search for the profile of one coefficient, on one side of its estimate."""

    def __init__(
        self,
        region: ConfidenceRegion,
        feasible_start: Evaluation,
        term: int,
        side: int,
        proposal_count: int,
    ) -> None:
        self._region, self._feasible_start, self._farthest = region, feasible_start, feasible_start
        self._direction = side * region.directions[term]
        self._rng = np.random.default_rng([term, side + 1])
        self._proposal_count, self._radius = proposal_count, math.sqrt(region.critical_value)
        self._max_offset = float(region.max_offsets[term])

    def find_limit(self) -> None:
        """Search for the confidence limit, which the region records."""
        self._bisect_ray(
            self._feasible_start.point, self._radius * self._direction, COARSE_TOLERANCE
        )
        if self._compute_offset(self._farthest) > self._max_offset:
            return
        self._sample_proposals(
            self._take_newton_steps(self._farthest, None), None, self._proposal_count
        )
        ray_direction = self._farthest.point - self._feasible_start.point
        self._bisect_ray(
            self._farthest.point,
            COARSE_TOLERANCE * ray_direction,
            FINE_TOLERANCE / COARSE_TOLERANCE,
        )

    def compute_statistic(self, offset: float) -> float:
        """Return the minimum W found at `offset`, starting from the result of `find_limit`."""
        start = self._evaluate_point(offset * self._direction)
        if len(self._direction) == 1:
            return start.statistic
        limit_offset = self._compute_offset(self._farthest)
        if limit_offset > 0:
            candidate = self._evaluate_point(self._farthest.point * (offset / limit_offset))
            start = candidate if candidate.statistic < start.statistic else start
        evaluations = self._take_newton_steps(start, offset)
        is_large = min(evaluation.statistic for evaluation in evaluations) > LARGE_STATISTIC
        evaluations = self._sample_proposals(
            evaluations, offset, self._proposal_count // (PROPOSAL_DIVISOR if is_large else 1)
        )
        return evaluations[0].statistic

    def _evaluate_point(self, point: FloatArray) -> Evaluation:
        evaluation = self._region.evaluate_point(point)
        is_inside = evaluation.statistic <= self._region.critical_value
        if is_inside and self._compute_offset(evaluation) > self._compute_offset(self._farthest):
            self._farthest = evaluation
        return evaluation

    def _compute_offset(self, evaluation: Evaluation) -> float:
        return float(evaluation.point @ self._direction)

    def _compute_merit(self, evaluation: Evaluation) -> float:
        """Predict the offset of the region's boundary near `evaluation`, if √W has slope 1."""
        return round(
            self._compute_offset(evaluation) + self._radius - math.sqrt(evaluation.statistic),
            MERIT_DECIMALS,
        )

    def _select_elite(self, evaluations: list[Evaluation]) -> list[Evaluation]:
        return sorted(evaluations, key=self._compute_merit, reverse=True)[:ELITE_COUNT]

    def _evaluate_at_offset(self, point: FloatArray, offset: float) -> Evaluation:
        return self._evaluate_point(point + (offset - point @ self._direction) * self._direction)

    def _bisect_ray(self, start: FloatArray, step: FloatArray, tolerance: float) -> None:
        """Find where the ray from the interior point `start` leaves the region.

        `tolerance` is a fraction of `step`.
        """

        def compute_indicator(step_size: float) -> float:
            # Secants are uninformative on a step function, so returning 0 or ∞ forces bisection.
            is_inside = step_size < tolerance
            is_inside = (
                is_inside
                or self._evaluate_point(start + step_size * step).statistic
                <= self._region.critical_value
            )
            return 0.0 if is_inside else math.inf

        if (step_offset := float(step @ self._direction)) > 0:
            find_confidence_limit(
                compute_indicator, 0.0, 1.0, 1.0, 2 * self._max_offset / step_offset, tolerance
            )

    def _take_newton_steps(self, start: Evaluation, fixed_offset: float | None) -> list[Evaluation]:
        """Take Newton steps on W's trend, at `fixed_offset` or else along the region's boundary."""
        evaluations, best, step_size = [start], start, 1.0
        for _ in range(NEWTON_STEPS if len(self._direction) > 1 else 0):
            if best.maximum is None:
                break
            descent_direction = best.maximum.multipliers @ self._region.sandwich.score_jacobian
            step = project_orthogonal(descent_direction, self._direction)
            step *= step_size * min(1.0, best.statistic / max(float(step @ step), FINE_TOLERANCE))
            evaluations.append(
                self._evaluate_at_offset(
                    best.point + step,
                    self._compute_merit(best) if fixed_offset is None else fixed_offset,
                )
            )
            if self._compute_merit(evaluations[-1]) > self._compute_merit(best):
                best = evaluations[-1]
            else:
                step_size /= 2
        return evaluations

    def _sample_proposals(
        self, evaluations: list[Evaluation], fixed_offset: float | None, proposal_count: int
    ) -> list[Evaluation]:
        """Evaluate `proposal_count` random proposals, and return the elite points, best first."""
        elite = self._select_elite(evaluations)
        noise = self._rng.standard_normal((proposal_count, len(self._direction)))
        noise /= math.sqrt(max(len(self._direction) - 1, 1))
        scales = np.geomspace(INITIAL_PROPOSAL_SCALE, FINAL_PROPOSAL_SCALE, proposal_count)
        overshoots = MEAN_OVERSHOOT * self._rng.exponential(size=proposal_count)
        for index, (perturbation, scale, overshoot) in enumerate(
            zip(noise, scales, overshoots, strict=True)
        ):
            offset = self._compute_offset(self._farthest) if fixed_offset is None else fixed_offset
            scale *= max(1.0, math.sqrt(abs(offset) / 2))
            parents = elite if index % 2 else [elite[index // 2 % len(elite)]]
            center = sum(evaluation.point for evaluation in parents) / len(parents)
            evaluation = self._evaluate_at_offset(
                center + scale * perturbation, offset + scale * overshoot * (fixed_offset is None)
            )
            elite = self._select_elite([*elite, evaluation])
        return elite
