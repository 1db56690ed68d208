"""The BFGS update of an inverse Hessian."""

import numpy as np

from elengine.core.arrays import FloatArray


def update_inverse_hessian(
    inverse_hessian: FloatArray,
    step: FloatArray,
    gradient_change: FloatArray,
    fallback_scale: float = 1.0,
) -> FloatArray:
    """Return `inverse_hessian` updated so that it maps `gradient_change` to `step`.

    The gradient is that of the function minimised. If the curvature along `step` is not positive,
    no positive definite update exists: return `inverse_hessian` times `fallback_scale`.
    """
    curvature = float(step @ gradient_change)
    if not curvature > 0:
        return fallback_scale * inverse_hessian
    projection = np.eye(len(step)) - np.outer(step, gradient_change) / curvature
    return np.asarray(
        projection @ inverse_hessian @ projection.T + np.outer(step, step) / curvature
    )
