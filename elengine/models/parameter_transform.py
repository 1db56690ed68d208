"""The map from a regression's working parameters to the coefficients of its design columns."""

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.inference.profiles import ParameterTransform


def build_parameter_transform(
    matrix: FloatArray, column_scales: FloatArray, origin: FloatArray, response_scale: float = 1.0
) -> ParameterTransform:
    """Return the map θ ↦ `response_scale` × `matrix` (`origin` + θ) / `column_scales`."""
    row_scales = np.abs(matrix).max(axis=1)
    return ParameterTransform(
        response_scale * row_scales / column_scales, matrix / row_scales[:, None], origin
    )
