"""Builders for `Kind.list_tests`: a result's tests by name, with the primary test first."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from elengine.contract.results import Coefficient, Test
from elengine.presentation.formatting import format_number


class HasCoefficients(Protocol):
    @property
    def coefficients(self) -> Sequence[Coefficient]: ...


def name_null_test(test: Test | None, null: Any) -> dict[str, Test]:
    """Return `test`, if any, named by `null`, which is a number or a list of numbers."""
    return {f"null = {', '.join(map(format_number, np.ravel(null)))}": test} if test else {}


def list_coefficient_tests(spec: object, result: HasCoefficients) -> dict[str, Test]:
    """Return the test of each coefficient against zero."""
    return {
        f"{coefficient.name} = 0": Test(
            statistic=coefficient.statistic, df=1, p_value=coefficient.p_value
        )
        for coefficient in result.coefficients
    }
