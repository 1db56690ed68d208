"""A simulated longitudinal cohort, and a dense-matrix oracle for the mixed model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

COMMON_FIELDS = {"outcome": {"value": "y"}, "time": "t", "subject": "id", "covariates": "x + z"}


def make_cohort(seed, subject_count=14, last_visit_count=8):
    """Return shuffled unbalanced visits with tied times, random slopes and a serial process."""
    rng = np.random.default_rng(seed)
    visit_counts = np.append(rng.integers(1, 9, subject_count - 1), last_visit_count)
    subject = np.arange(subject_count).repeat(visit_counts)
    time = rng.integers(0, 41, len(subject)) / 4 - 2
    same_subject = subject == subject[:, None]
    covariance = same_subject * (
        1 + 0.02 * np.outer(time, time) + np.exp(-0.5 * _compute_lags(time))
    )
    noise = np.linalg.cholesky(covariance + 0.3 * np.eye(len(time))) @ rng.normal(size=len(time))
    x, z = rng.normal(size=len(time)), rng.normal(50, 10, subject_count)[subject]
    columns = {"t": time, "x": x, "z": z, "y": 7 + 2 * np.sin(time) + x + z / 10 + noise}
    table = pd.DataFrame({"id": [f"P{subject_index:03}" for subject_index in subject]} | columns)
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True)


def _compute_lags(time):
    return np.abs(time - time[:, None])


@dataclass
class DenseMixedModel:
    """The mixed model, computed with dense matrices.

    The parameters are the two coefficients, followed by the curve's values at the knots.
    """

    design_matrix: np.ndarray
    penalty: np.ndarray
    response: np.ndarray
    residual_variance: np.ndarray
    effects_covariance: np.ndarray
    process_covariance: np.ndarray

    @classmethod
    def from_table(cls, table, knots, smoothing, variance):
        """Build the model's matrices for `table` at fixed `smoothing` and `variance`."""
        time, knots = table["t"].to_numpy(), np.array(knots)
        cardinal_basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
        covariates = table[["x", "z"]].to_numpy()
        design_matrix = np.hstack([covariates - covariates.mean(axis=0), cardinal_basis(time)])
        # Simpson's rule is exact for the squared second derivative.
        penalty, knot_spacings = np.zeros((design_matrix.shape[1],) * 2), np.diff(knots)
        for fraction, weight in ((0, 1 / 6), (0.5, 4 / 6), (1, 1 / 6)):
            second_derivatives = cardinal_basis(knots[:-1] + fraction * knot_spacings, 2)
            penalty[2:, 2:] += (
                smoothing * weight * (second_derivatives.T * knot_spacings) @ second_derivatives
            )
        subject = pd.factorize(table["id"])[0]
        same_subject = subject == subject[:, None]
        coefficient_covariance = np.array(variance.get("random_effects") or [[0]])
        effects_design = np.column_stack([np.ones(len(time)), time, table["x"]])[
            :, : len(coefficient_covariance)
        ]
        process_covariance = 0 * same_subject
        if process_spec := variance.get("process"):
            fraction = (time - time.min()) / np.ptp(time)
            standard_deviations = np.exp(
                np.polyval(process_spec["log_variance"][::-1], fraction) / 2
            )
            process_covariance = np.outer(standard_deviations, standard_deviations) * np.exp(
                -process_spec["decay"] * _compute_lags(time)
            )
        residual_variance, effects_covariance = (
            np.full(len(time), variance["residual"]),
            effects_design @ coefficient_covariance @ effects_design.T,
        )
        response = table["y"].to_numpy()
        return cls(
            design_matrix,
            penalty,
            response,
            residual_variance,
            same_subject * effects_covariance,
            same_subject * process_covariance,
        )

    @property
    def covariance(self):
        return np.diag(self.residual_variance) + self.effects_covariance + self.process_covariance

    def fit(self, row_selection=slice(None)):
        """Return the estimates, their precision matrix and the penalised sum of squares."""
        design_matrix, response = self.design_matrix[row_selection], self.response[row_selection]
        inverse_covariance = np.linalg.inv(self.covariance[row_selection][:, row_selection])
        precision = design_matrix.T @ inverse_covariance @ design_matrix + self.penalty
        estimates = np.linalg.solve(precision, design_matrix.T @ inverse_covariance @ response)
        residuals = response - design_matrix @ estimates
        sum_of_squares = (
            residuals @ inverse_covariance @ residuals + estimates @ self.penalty @ estimates
        )
        return estimates, precision, sum_of_squares

    def compute_deviance(self):
        """Return −2 × the restricted log likelihood, up to an additive constant."""
        _, precision, sum_of_squares = self.fit()
        penalty_log_determinant = np.log(np.linalg.eigvalsh(self.penalty)[4:]).sum()
        log_determinants = np.linalg.slogdet(self.covariance)[1] + np.linalg.slogdet(precision)[1]
        return log_determinants - penalty_log_determinant + sum_of_squares
