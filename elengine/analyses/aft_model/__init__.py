"""Kind `aft_model`: accelerated failure time regression with empirical likelihood."""

from elengine.analyses.aft_model.prepare import prepare_inputs
from elengine.analyses.aft_model.present import list_estimates, present_result
from elengine.analyses.aft_model.request import AftModelAnalysis
from elengine.analyses.aft_model.result import AftModelResult
from elengine.analyses.aft_model.run import run_analysis
from elengine.analyses.aft_model.scoring import TRUE_VALUES, list_tests
from elengine.families.kind import Example, Kind

# Weeks in remission from acute myelogenous leukaemia (Embury et al. 1977; Miller 1981).
EXAMPLE = Example(
    summary="How much longer remission lasts under maintenance chemotherapy",
    data={
        "weeks": [
            *(9, 13, 13, 18, 23, 28, 31, 34, 45, 48, 161),
            *(5, 5, 8, 8, 12, 16, 23, 27, 30, 33, 43, 45),
        ],
        "relapsed": [*(1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 0), *(1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1)],
        "maintained": [1] * 11 + [0] * 12,
    },
    analysis={
        "kind": "aft_model",
        "outcome": {"time": "weeks", "event": "relapsed"},
        "covariates": "maintained",
    },
)

KIND = Kind(
    "aft_model",
    AftModelAnalysis,
    AftModelResult,
    prepare_inputs,
    run_analysis,
    list_estimates,
    present_result,
    EXAMPLE,
    list_tests=list_tests,
    true_values=TRUE_VALUES,
)
