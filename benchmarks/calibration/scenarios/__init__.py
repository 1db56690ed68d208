"""One module for each family of analyses. Each defines `iter_scenarios`, and is found by name."""

import pkgutil
from functools import cache
from importlib import import_module

from benchmarks.calibration.scenario import BaseScenario


@cache
def list_scenarios(module_name: str) -> list[BaseScenario]:
    """Return the scenarios of the module `module_name` in this package."""
    return list(import_module(f"{__name__}.{module_name}").iter_scenarios())


def list_module_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]
