"""Empirical-likelihood inference and influence diagnostics for censored and longitudinal data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from elengine.core.errors import Refusal
    from elengine.pipeline import analyze

__version__ = "0.2.0"
__all__ = ["Refusal", "__version__", "analyze"]

_EXPORT_MODULES = {"analyze": "elengine.pipeline", "Refusal": "elengine.core.errors"}


def __getattr__(name: str) -> Any:
    """Import the public attribute `name` on first access."""
    # Lazy, so that the client and the CLI can read `__version__` without importing the scientific
    # stack.
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module 'elengine' has no attribute {name!r}")
    return getattr(import_module(_EXPORT_MODULES[name]), name)
