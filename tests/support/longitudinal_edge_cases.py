"""Seeded ill-conditioned longitudinal tables and model specifications."""

import numpy as np

ALL_PERTURBATIONS = [
    *(
        {"scheme": scheme}
        for scheme in ("case_weight", "error_variance", "response", "random_effect")
    ),
    *({"scheme": scheme, "unit": "case"} for scheme in ("error_variance", "response")),
]


def make_edge_case_table(rng):
    """Return a small table with random ties, collinearity, outliers and extreme units."""
    visit_counts = rng.integers(
        1, rng.choice([2, 4, 9, 30], p=[0.05, 0.2, 0.6, 0.15]), rng.integers(1, 25)
    )
    subject = np.arange(len(visit_counts)).repeat(visit_counts)
    row_count = len(subject)
    visit = np.arange(row_count) - subject.searchsorted(subject)
    time = [
        rng.uniform(0, 10, row_count),
        visit + 0.0,
        rng.integers(0, 4, row_count) + 0.0,
        rng.lognormal(0, 3, row_count),
        visit + 1e-8 * rng.normal(size=row_count),
        2020 + subject + visit / 365,
    ][rng.integers(6)]
    x = rng.normal(size=row_count)
    z = [
        rng.normal(size=len(visit_counts))[subject],
        1.0 * (subject == 0),
        x + 1e-5 * rng.normal(size=row_count),
        time + 1e-4 * rng.normal(size=row_count),
        rng.standard_cauchy(row_count),
    ][rng.integers(5)]
    noise = [
        rng.normal(size=row_count),
        rng.standard_cauchy(row_count),
        1e-4 * rng.normal(size=row_count),
        0.0,
    ][rng.choice(4, p=[0.6, 0.25, 0.1, 0.05])]
    random_intercept = rng.choice([0, 1, 100]) * rng.normal(size=len(visit_counts))[subject]
    y = rng.choice([0, 1, 3]) * np.sin(time) + rng.choice([0, 1]) * x + random_intercept + noise
    y = [y, np.round(y / 2), np.maximum(y, 1), y + 1e9, y + 1e12 * (np.arange(row_count) == 0)][
        rng.choice(5, p=[0.6, 0.15, 0.15, 0.05, 0.05])
    ]
    scales = rng.choice([1, 1, 1, 1, 1e-50, 1e40], 3)
    return {"id": subject, "t": time * scales[0], "y": y * scales[1], "x": x * scales[2], "z": z}


def _make_common_fields(rng):
    covariates = [None, "x", "x + z", "x + z", "C(id)"][
        rng.choice(5, p=[0.2, 0.3, 0.2, 0.25, 0.05])
    ]
    subject = "id" if rng.random() < 0.9 else None
    return {"outcome": {"value": "y"}, "time": "t", "subject": subject, "covariates": covariates}


def _make_extreme_variance(rng, spec):
    residual_variance, effect_variance, decay = rng.choice(
        [1e-300, 1e-25, 1e-6, 1, 1, 1, 1, 1e6, 1e25, 1e300], 3
    )
    variance = {"residual": residual_variance}
    if formula := spec.get("random_effects"):
        effect_count = formula.count("+") + 1
        variance["random_effects"] = (
            effect_variance * (np.eye(effect_count) + rng.choice([0, 1e-3]))
        ).tolist()
    if process := spec.get("process"):
        log_variances = rng.choice([-1e4, -60, 0, 0, 0, 1, 60], process["variance_degree"] + 1)
        variance["process"] = {"log_variance": log_variances.tolist(), "decay": decay}
    return variance


def make_random_mixed_spec(rng):
    """Return a `longitudinal_model` specification with random options."""
    spec = _make_common_fields(rng) | {
        "kind": "longitudinal_model",
        "max_knots": int(rng.choice([3, 8, 50])),
    }
    if spec["subject"]:
        spec["random_effects"] = ["1", "1", None, "1 + t", "1 + t + x"][rng.integers(5)]
        if rng.random() < 0.4:
            spec["process"] = {
                "type": "ornstein_uhlenbeck",
                "variance_degree": int(rng.integers(3)),
            }
    if rng.random() < 0.15:
        spec["smoothing"] = rng.choice([1e-12, 1, 1e12])
    if rng.random() < 0.15:
        spec["variance"] = _make_extreme_variance(rng, spec)
    schemes = ALL_PERTURBATIONS if spec.get("random_effects") else ALL_PERTURBATIONS[:3]
    return spec | {"diagnostics": {"local_influence": schemes}}


def make_random_robust_spec(rng):
    """Return a `robust_longitudinal_model` specification with random options."""
    loss = [
        {"type": "least_squares"},
        {"type": "huber", "threshold": rng.choice([0.1, 1.345, 1.345, 5])},
        {"type": "quantile", "probability": rng.choice([0.01, 0.5, 0.5, 0.9])},
    ][rng.choice(3, p=[0.2, 0.4, 0.4])]
    return _make_common_fields(rng) | {
        "kind": "robust_longitudinal_model",
        "loss": loss,
        "degree": int(rng.integers(1, 4)),
        "max_interior_knots": int(rng.choice([0, 3, 10])),
        "empirical_likelihood": loss["type"] != "quantile",
    }
