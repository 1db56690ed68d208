"""The fit of a `provider_profile`, which its diagnostics repeat on subsets of the rows."""

from dataclasses import dataclass

import numpy as np

from elengine.analyses.provider_profile.request import ProviderProfileAnalysis
from elengine.core.arrays import FloatArray
from elengine.core.errors import NotEstimable
from elengine.families.regression.run import get_infinite_coefficient_names
from elengine.inference.profiles import RegressionFit
from elengine.models.providers.case_mix import ProviderSample
from elengine.models.providers.flags import ProviderTests, run_provider_tests
from elengine.models.transformation.fitting import (
    ModelSpecification,
    SurvivalData,
    fit_survival_model,
)


@dataclass(frozen=True)
class ProfileFit:
    regression: RegressionFit | None  # None without covariates
    expected_events: FloatArray  # of each row
    tests: ProviderTests


def fit_profile(
    spec: ProviderProfileAnalysis,
    patients: ProviderSample,
    stratified_data: SurvivalData | None,
    coefficient_names: list[str],
) -> ProfileFit:
    """Fit the case-mix model to `stratified_data`, and test each provider of `patients`."""
    regression = None
    coefficients: FloatArray = np.empty(0)
    if stratified_data:
        model = ModelSpecification(efron=spec.ties == "efron")
        regression = fit_survival_model(stratified_data, model).regression
        if infinite_names := get_infinite_coefficient_names(regression, coefficient_names):
            name_list = ", ".join(f"'{name}'" for name in infinite_names)
            raise NotEstimable.from_message(
                f"The case-mix model has no finite coefficient for {name_list}, as when a level "
                "has no events up to the horizon; merge or remove these terms.",
                pointer="/covariates",
            )
        coefficients = regression.transform.transform_parameters(regression.objective.parameters)
    expected_events = patients.compute_expected_events(coefficients)
    tests = run_provider_tests(
        patients.sum_by_provider(patients.sample.event.astype(float)),
        patients.sum_by_provider(expected_events),
        spec.overdispersion,
        spec.false_discovery_rate,
    )
    return ProfileFit(regression, expected_events, tests)
