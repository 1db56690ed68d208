"""Test oracles: the hazard likelihoods computed directly from their formulas."""

import numpy as np
from scipy import optimize, special


def build_risk_table(data, weighted=False):
    """Return the event times, with the event count and the number at risk at each."""
    time, event = np.asarray(data["time"], float), np.asarray(data["event"]) == 1
    weights = data["count"] if weighted else np.ones(len(time))
    times = np.unique(time[event])[:, None]
    at_risk = (time >= times) & (data.get("entry", -1) < times)
    return times[:, 0], ((time == times) & event) @ weights * 1.0, at_risk @ weights * 1.0


def evaluate_binomial_likelihood(event_counts, at_risk, min_survivors):
    """Return the statistic W and the survival probability under the binomial likelihood.

    The Lagrange multiplier is the one that shifts the smallest survivor count to `min_survivors`.
    """
    survivors = at_risk - event_counts
    shifted_survivors = survivors - survivors.min() + min_survivors
    log_ratios = at_risk * np.log((shifted_survivors + event_counts) / at_risk)
    log_ratios -= special.xlogy(survivors, shifted_survivors / np.maximum(survivors, 1))
    return 2 * log_ratios.sum(), np.prod(shifted_survivors / (shifted_survivors + event_counts))


def evaluate_poisson_likelihood(event_counts, at_risk, min_at_risk):
    """Return the statistic W and the survival probability under the Poisson likelihood.

    The Lagrange multiplier is the one that shifts the smallest risk set size to `min_at_risk`.
    """
    shifted_at_risk = at_risk - at_risk.min() + min_at_risk
    log_ratios = event_counts * (np.log(shifted_at_risk / at_risk) - 1 + at_risk / shifted_at_risk)
    return 2 * log_ratios.sum(), np.exp(-(event_counts / shifted_at_risk).sum())


def compute_survival_limits(event_counts, at_risk, critical_value):
    """Return the lower and upper survival limits at which W equals `critical_value`."""

    def compute_excess(log_survivors):
        return (
            evaluate_binomial_likelihood(event_counts, at_risk, np.exp(log_survivors))[0]
            - critical_value
        )

    def solve_limit(start, end):
        if compute_excess(end) < 0:
            return float(end > 0)
        return evaluate_binomial_likelihood(
            event_counts, at_risk, np.exp(optimize.brentq(compute_excess, start, end, xtol=1e-13))
        )[1]

    min_survivors = (at_risk - event_counts).min()
    return solve_limit(np.log(min_survivors), -300) if min_survivors else 0.0, solve_limit(
        np.log(min_survivors or 1e-100), 25
    )


def build_quantile_statistic(
    data, probability, evaluate_likelihood=evaluate_binomial_likelihood, weighted=False
):
    """Return W as a step function of the quantile, and the times at which it changes."""
    times, event_counts, at_risk = build_risk_table(data, weighted)
    denominators = at_risk - event_counts * (evaluate_likelihood is evaluate_binomial_likelihood)
    survival = np.cumprod(
        1 - event_counts / at_risk
        if evaluate_likelihood is evaluate_binomial_likelihood
        else np.exp(-event_counts / at_risk)
    )
    estimate = min(
        times[(survival <= 1 - probability + 1e-12) | (event_counts == at_risk)], default=np.inf
    )

    def compute_constrained_statistic(time_count):
        if time_count == 0 or event_counts[time_count - 1] == at_risk[time_count - 1]:
            return np.inf

        def evaluate_at(log_denominator):
            return evaluate_likelihood(
                event_counts[:time_count], at_risk[:time_count], np.exp(log_denominator)
            )

        return evaluate_at(
            optimize.brentq(lambda x: evaluate_at(x)[1] - 1 + probability, -200, 30, xtol=1e-13)
        )[0]

    statistic_by_count, max_time = (
        [compute_constrained_statistic(time_count) for time_count in range(len(denominators) + 1)],
        max(data["time"]),
    )

    def compute_statistic(time):
        if np.isclose(time, estimate, rtol=1e-11, atol=0) or (
            np.isinf(estimate) and time > max_time
        ):
            return 0.0
        return statistic_by_count[
            (times < time * (1 + (1e-11 if time < estimate else -1e-11))).sum()
        ]

    return compute_statistic, [*times, *[max_time * (1 + 1e-9)] * int(np.isinf(estimate)), np.inf]


def compute_poisson_statistic(event_counts, at_risk, weights, null):
    """Compute W by optimising the hazards with SciPy. Saturated jumps stay fixed at 1."""
    is_unsaturated = event_counts < at_risk
    null = null - weights[:, ~is_unsaturated].sum(axis=1)
    event_counts, weights = (
        event_counts[is_unsaturated],
        weights[:, is_unsaturated] * (event_counts / at_risk)[is_unsaturated],
    )
    scale = np.abs(weights).max()
    solution = optimize.minimize(
        lambda log_ratios: (
            2 * event_counts @ (np.expm1(log_ratios) - log_ratios),
            2 * event_counts * np.expm1(log_ratios),
        ),
        np.zeros(len(event_counts)),
        jac=True,
        constraints={
            "type": "eq",
            "fun": lambda log_ratios: (weights @ np.exp(log_ratios) - null) / scale,
        },
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert solution.success
    return solution.fun
