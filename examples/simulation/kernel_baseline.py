"""A kernel estimator after Moyeed and Diggle (1994), on the datasets of he_zhu_fung.json.

It is that study's baseline, not an analysis kind, so this script generates the same replicates:
`python examples/simulation/kernel_baseline.py`.
"""

import json
from pathlib import Path

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.simulation.request import Simulation
from elengine.simulation.sampling import DatasetSampler

BANDWIDTHS = np.geomspace(0.02, 0.3, 8)


def compute_smoother_matrix(
    evaluation_times: FloatArray, time: FloatArray, bandwidth: float, mask=True
) -> FloatArray:
    """Return Nadaraya–Watson weights with a normal kernel, one row per evaluation time."""
    weights = np.exp(-0.5 * ((evaluation_times[:, None] - time) / bandwidth) ** 2) * mask
    return weights / weights.sum(axis=1, keepdims=True)


def fit_partially_linear(
    smoother_matrix: FloatArray, x: FloatArray, value: FloatArray
) -> tuple[float, float]:
    """Return β and the residual sum of squares after smoothing time out of `x` and `value`."""
    x_residuals, value_residuals = x - smoother_matrix @ x, value - smoother_matrix @ value
    slope = x_residuals @ value_residuals / (x_residuals @ x_residuals)
    return slope, float(np.sum((value_residuals - slope * x_residuals) ** 2))


def fit_kernel_model(table, curve_times: FloatArray) -> FloatArray:
    """Return β followed by the curve at `curve_times` for the mean covariate.

    Leave-one-subject-out cross-validation selects the bandwidth.
    """
    subject, time, value, x = (table[name].to_numpy() for name in ("subject", "time", "value", "x"))
    other_subject_mask = subject[:, None] != subject
    bandwidth = min(
        BANDWIDTHS,
        key=lambda candidate: fit_partially_linear(
            compute_smoother_matrix(time, time, candidate, other_subject_mask), x, value
        )[1],
    )
    slope, _ = fit_partially_linear(compute_smoother_matrix(time, time, bandwidth), x, value)
    curve = compute_smoother_matrix(curve_times, time, bandwidth) @ (value - slope * (x - x.mean()))
    return np.array([slope, *curve])


def compute_estimation_errors(spec: Simulation) -> FloatArray:
    """Return the estimates minus the true values, one row per run."""
    curve_times, slope = np.array(spec.analyses[0].curve_at), spec.design.covariates[0].coefficient
    return np.array(
        [
            fit_kernel_model(replicate.table, curve_times)
            - [slope, *(np.cos(np.pi * curve_times) + replicate.covariate_effect)]
            for replicate in map(DatasetSampler(spec.design, spec.seed), range(spec.runs))
        ]
    )


def main() -> None:
    for job in json.loads(Path(__file__).with_name("he_zhu_fung.json").read_text())["jobs"]:
        errors = compute_estimation_errors(Simulation.model_validate(job["analysis"]))
        print(f"{job['label']}: x, then the curve at each time")
        print("  bias", errors.mean(axis=0).round(4))
        print("  rmse", np.sqrt((errors**2).mean(axis=0)).round(4))


if __name__ == "__main__":
    main()
