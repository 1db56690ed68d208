"""Kind `provider_profile`: observed and expected events of wards or hospitals, with flags."""

from elengine.analyses.provider_profile.prepare import prepare_inputs
from elengine.analyses.provider_profile.present import list_estimates, present_result
from elengine.analyses.provider_profile.request import ProviderProfileAnalysis
from elengine.analyses.provider_profile.result import ProviderProfileResult
from elengine.analyses.provider_profile.run import run_analysis
from elengine.families.kind import Example, Kind

EXAMPLE = Example(
    summary="Deaths within 30 days on three wards, against those expected from age",
    data={
        "ward": ["A"] * 8 + ["B"] * 8 + ["C"] * 8,
        "days": [
            *(1, 2, 2, 3, 4, 5, 7, 9),
            *(12, 30, 45, 60, 60, 75, 90, 90),
            *(8, 25, 40, 55, 70, 90, 90, 90),
        ],
        "died": [1] * 8 + [1, 0, 0, 1, 0, 0, 0, 0] + [1, 1, 0, 0, 1, 0, 0, 0],
        "age": [
            *(78, 66, 81, 70, 59, 74, 63, 68),
            *(77, 62, 80, 71, 58, 69, 65, 73),
            *(72, 83, 61, 76, 67, 57, 79, 64),
        ],
    },
    analysis={
        "kind": "provider_profile",
        "outcome": {"time": "days", "event": "died"},
        "provider": "ward",
        "covariates": "age",
        "horizon": 30,
        "diagnostics": {},
    },
)

KIND = Kind(
    "provider_profile",
    ProviderProfileAnalysis,
    ProviderProfileResult,
    prepare_inputs,
    run_analysis,
    list_estimates,
    present_result,
    EXAMPLE,
    list_tests=lambda spec, result: {},
)
