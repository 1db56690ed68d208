"""Quasi-Monte Carlo variates, with which a generator approximates its whole population."""

import math

import numpy as np
from scipy import special

from elengine.core.arrays import FloatArray

LATTICE_SIZE = 2**17
# The first dimension spans normal scores up to this magnitude, to cover the far tails.
MAX_NORMAL_SCORE = 7.5
PRIMES = [n for n in range(2, 200) if all(n % divisor for divisor in range(2, n))]


class Lattice:
    """An `ExponentialSampler` of weighted, deterministic points.

    Each call after the first returns the next dimension of a Kronecker sequence (Richtmyer 1951),
    so the error of an average is about 1e-4, not 1/√LATTICE_SIZE.
    """

    def __init__(self) -> None:
        self._midpoints = np.arange(LATTICE_SIZE) + 0.5
        self._normal_scores = MAX_NORMAL_SCORE * (2 * self._midpoints / LATTICE_SIZE - 1)
        density = np.exp(-(self._normal_scores**2) / 2)
        self.weights: FloatArray = density / density.sum()
        self._dimension = 0

    def __call__(self, size: int) -> FloatArray:
        assert size == LATTICE_SIZE
        self._dimension += 1
        if self._dimension == 1:
            return np.asarray(-special.log_ndtr(-self._normal_scores))
        return np.asarray(-np.log(self._midpoints * math.sqrt(PRIMES[self._dimension - 2]) % 1))
