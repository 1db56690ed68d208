"""The regression spline bases `ns()` and `bs()`, equal to those of R's package splines."""

import ast
from dataclasses import dataclass

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidData, InvalidSpecification

DEFAULT_DF, DEFAULT_DEGREE = 4, 3
MAX_DF, MAX_DEGREE = 50, 5
# Knots closer than this fraction of the range are repeated.
KNOT_TOLERANCE = 1e-10


@dataclass(frozen=True)
class SplineBasis:
    """The basis of the factor `name`, with its knots fixed by the rows of a fit."""

    name: str
    is_natural: bool
    degree: int
    knots: FloatArray  # the lower boundary, the interior knots, and the upper boundary
    median: float  # of the spline's argument

    @property
    def column_count(self) -> int:
        return len(self.knots) - 2 + (1 if self.is_natural else self.degree)

    def build_grid(self, point_count: int) -> FloatArray:
        """Return `point_count` equally spaced values between the boundary knots."""
        return np.linspace(self.knots[0], self.knots[-1], point_count)

    def evaluate_basis(self, values: FloatArray) -> FloatArray:
        """Return the basis at `values`, one row for each.

        Outside the boundary knots `ns` is linear, and `bs` raises `InvalidSpecification`.
        """
        from scipy.interpolate import BSpline

        lower, width = self.knots[0], self.knots[-1] - self.knots[0]
        knots = np.pad((self.knots - lower) / width, self.degree, "edge")
        points = (values - lower) / width
        inner_points = points.clip(0, 1)
        is_outside = points != inner_points
        if is_outside.any() and not self.is_natural:
            raise InvalidSpecification(
                f"'{self.name}' is undefined outside the range of the rows used; "
                "stay within it, or use ns(), which is linear there."
            )
        coefficients = np.eye(len(knots) - self.degree - 1)[:, 1:]
        if self.is_natural:
            # Adding 0 turns −0 into 0, whose sign selects a Householder reflection.
            curvatures = BSpline(knots, coefficients, self.degree)([0, 1], nu=2) + 0.0
            coefficients = coefficients @ np.linalg.qr(curvatures.T, "complete").Q[:, 2:]
        spline = BSpline(knots, coefficients, self.degree)
        basis: FloatArray = spline(inner_points)
        distances = (points - inner_points)[is_outside, None]
        basis[is_outside] += distances * spline(inner_points[is_outside], nu=1)
        return basis


@dataclass(frozen=True)
class SplineOptions:
    """The arguments of a spline term, other than its variable."""

    is_natural: bool
    df: int
    degree: int

    def fit_basis(self, name: str, values: FloatArray, counts: FloatArray) -> SplineBasis:
        """Return the basis with knots at quantiles of `values`, each repeated `counts` times."""
        interior_count = self.df - (1 if self.is_natural else self.degree)
        probabilities = np.append(np.linspace(0, 1, interior_count + 2), 0.5)
        quantiles = _compute_quantiles(values, counts, probabilities)
        knots = quantiles[:-1]
        if not (np.diff(knots) > KNOT_TOLERANCE * (knots[-1] - knots[0])).all():
            raise InvalidData.from_message(
                f"'{name}' has repeated knots, because too many of its values are equal; "
                "lower df, or use a linear term or C().",
                column=name,
            )
        return SplineBasis(name, self.is_natural, self.degree, knots, float(quantiles[-1]))


def parse_spline_call(call: ast.Call, is_natural: bool) -> tuple[ast.expr, SplineOptions]:
    """Return the variable and options of `ns(x, df)` or `bs(x, df, degree=…)`."""
    arguments = [("df", node) for node in call.args[1:]]
    arguments += [(str(keyword.arg), keyword.value) for keyword in call.keywords]
    options = {
        name: node.value
        for name, node in arguments
        if name in (("df",) if is_natural else ("df", "degree"))
        and isinstance(node, ast.Constant)
        and type(node.value) is int
    }
    df, degree = options.get("df", DEFAULT_DF), options.get("degree", DEFAULT_DEGREE)
    is_in_range = 1 <= degree <= MAX_DEGREE and (1 if is_natural else degree) <= df <= MAX_DF
    if not (call.args and len(options) == len(arguments) and is_in_range):
        raise InvalidSpecification(
            f"Write ns(x, df=4), with a whole-number df from 1 to {MAX_DF} and no other argument."
            if is_natural
            else f"Write bs(x, df=4, degree=3), with a whole-number degree from 1 to {MAX_DEGREE}, "
            f"df from degree to {MAX_DF}, and no other argument."
        )
    return call.args[0], SplineOptions(is_natural, df, degree)


def _compute_quantiles(
    values: FloatArray, counts: FloatArray, probabilities: FloatArray
) -> FloatArray:
    """Return Hyndman and Fan's type 7 quantiles of `values`, each repeated `counts` times."""
    order = values.argsort()
    cumulative_counts = counts[order].cumsum()
    ranks = (cumulative_counts[-1] - 1) * probabilities
    lower, upper = (
        values[order[cumulative_counts.searchsorted(whole_ranks, "right")]]
        for whole_ranks in (np.floor(ranks), np.ceil(ranks))
    )
    return np.asarray(lower + (ranks - np.floor(ranks)) * (upper - lower))
