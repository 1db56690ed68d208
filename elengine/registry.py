"""Registry of the analysis kinds that take a dataset. No other module lists them."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from elengine.families.kind import Kind

# Each is a package in `elengine.analyses` that exports `KIND`.
_KIND_NAMES = (
    "functional",
    "survival_curve",
    "comparison",
    "provider_profile",
    "transformation_model",
    "aft_model",
    "estimating_equations",
    "longitudinal_model",
    "robust_longitudinal_model",
)


class _LazyKinds(Mapping[str, Kind[Any, Any, Any]]):
    """The kinds by name. Each is imported on first access, so a process loads only what it runs."""

    def __getitem__(self, name: str) -> Kind[Any, Any, Any]:
        if name not in _KIND_NAMES:
            raise KeyError(name)
        kind: Kind[Any, Any, Any] = import_module(f"elengine.analyses.{name}").KIND
        return kind

    def __iter__(self) -> Iterator[str]:
        return iter(_KIND_NAMES)

    def __len__(self) -> int:
        return len(_KIND_NAMES)


KINDS: Mapping[str, Kind[Any, Any, Any]] = _LazyKinds()
