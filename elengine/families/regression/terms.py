"""Wald inference for whole terms: their joint tests, and the curves of spline terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from elengine.columns.design import Design
from elengine.columns.splines import SplineBasis
from elengine.contract.results import Coefficient, Test
from elengine.core.arrays import FloatArray
from elengine.families.regression.term_results import SplineCurve, TermTest
from elengine.inference.profiles import ParameterTransform, RegressionFit
from elengine.inference.reference_distribution import ReferenceDistribution
from elengine.inference.regression_calibration import RegressionCalibration
from elengine.solvers.linalg import solve_semidefinite

SPLINE_POINT_COUNT = 101


@dataclass(frozen=True)
class Term:
    """A term of a formula. `spline` is set if it is a spline's main effect."""

    name: str
    coefficient_names: list[str]
    spline: SplineBasis | None


def list_terms(design: Design, prefix: str = "") -> list[Term]:
    """Return the terms of `design` but the intercept, with `prefix` before each name."""
    return [
        Term(
            prefix + name,
            [prefix + design.names[column] for column in columns],
            design.splines.get(name),
        )
        for name, columns in design.term_columns.items()
    ]


@dataclass(frozen=True)
class WaldInference:
    """Estimates in working units. `indices` has only the coefficients with a valid variance."""

    parameters: FloatArray
    transform: ParameterTransform
    calibration: RegressionCalibration
    indices: Mapping[str, int]

    @classmethod
    def from_fit(
        cls, fit: RegressionFit, calibration: RegressionCalibration, names: Sequence[str | None]
    ) -> WaldInference:
        """`names` has each coefficient's name, or None for one that must not be reported."""
        indices = {
            name: index
            for index, name in enumerate(names)
            if name and not (fit.is_infinite[index] or index in calibration.undetermined_indices)
        }
        return cls(fit.objective.parameters, fit.transform, calibration, indices)

    @classmethod
    def from_coefficients(
        cls,
        coefficients: Sequence[Coefficient],
        covariance_root: FloatArray | None,
        is_hotelling: bool = False,
        unit_count: float = math.inf,
    ) -> WaldInference:
        """Build the inference for reported `coefficients`, by their `std_error` and `df`.

        Their correlations are the cosines between the rows of `covariance_root`, which is None
        only if they have no standard errors. A joint test takes the least `df` of its coefficients.
        """
        std_errors = np.array([item.std_error for item in coefficients], float)
        is_valid = std_errors > 0
        scales, count = np.where(is_valid, std_errors, 1.0), len(coefficients)
        directions = np.eye(count) if covariance_root is None else covariance_root
        norms = np.hypot.reduce(directions, axis=1, initial=0.0)
        directions = directions / np.where(is_valid, norms, np.inf)[:, None]
        references = [
            ReferenceDistribution(item.df or math.inf, is_hotelling) for item in coefficients
        ]
        return cls(
            np.array([item.estimate for item in coefficients], float) / scales,
            ParameterTransform(scales, np.eye(count), np.zeros(count)),
            RegressionCalibration(directions @ directions.T, references, unit_count=unit_count),
            {item.name: index for index, item in enumerate(coefficients) if is_valid[index]},
        )

    def run_test(self, null: Mapping[str, float]) -> Test:
        """Test that the coefficients have the values in `null`."""
        df, calibration = len(null), self.calibration
        if (indices := self._find_indices(list(null))) is None:
            return Test.from_chi_square(math.nan, df)
        contrasts = self.transform.contrasts[indices]
        differences = contrasts @ self.parameters - self.transform.to_working_units(
            indices, np.array(list(null.values()))
        )
        if df > 1:  # the contrasts of nearly collinear columns are nearly parallel
            axes, factor = np.linalg.qr(contrasts.T)
            contrasts, differences = axes.T, np.linalg.solve(factor.T, differences)
        variance, statistic = contrasts @ calibration.variance @ contrasts.T, math.nan
        if df < calibration.unit_count and (variance.diagonal() > 0).all():
            statistic = float(differences @ solve_semidefinite(variance, differences))
        return Test.from_reference(statistic, df, calibration.get_reference("wald", indices))

    def run_term_tests(self, terms: Sequence[Term]) -> list[TermTest]:
        return [
            TermTest(
                term=term.name, **vars(self.run_test(dict.fromkeys(term.coefficient_names, 0.0)))
            )
            for term in terms
        ]

    def build_spline_curves(self, terms: Sequence[Term], confidence: float) -> list[SplineCurve]:
        """Return the curve, with pointwise limits, of each spline that has valid estimates."""
        curves = []
        for term in terms:
            if not (term.spline and (indices := self._find_indices(term.coefficient_names))):
                continue
            values, transform = term.spline.build_grid(SPLINE_POINT_COUNT), self.transform
            basis = term.spline.evaluate_basis(np.append(values, term.spline.median))
            contrasts = (
                (basis[:-1] - basis[-1]) * transform.scales[indices] @ transform.contrasts[indices]
            )
            estimates = contrasts @ (self.parameters + transform.origin)
            variances = (contrasts @ self.calibration.variance * contrasts).sum(axis=1)
            reference = self.calibration.get_reference("wald", indices)
            margins = np.sqrt(reference.compute_critical_value(confidence) * variances.clip(0))
            curves.append(
                SplineCurve(
                    term=term.name,
                    value=values,
                    estimate=estimates,
                    lower=estimates - margins,
                    upper=estimates + margins,
                )
            )
        return curves

    def _find_indices(self, names: Sequence[str]) -> list[int] | None:
        indices = [self.indices[name] for name in names if name in self.indices]
        return indices if len(indices) == len(names) else None
