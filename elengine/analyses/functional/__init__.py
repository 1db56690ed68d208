"""Kind `functional`: means, survival and other parameters of one censored sample."""

from elengine.analyses.functional.prepare import prepare_inputs
from elengine.analyses.functional.present import list_estimates, present_result
from elengine.analyses.functional.request import FunctionalAnalysis
from elengine.analyses.functional.result import FunctionalResult
from elengine.analyses.functional.run import run_analysis
from elengine.analyses.functional.scoring import TRUE_VALUES, list_tests
from elengine.families.kind import Example, Kind

# Female Iowa psychiatric inpatients (Woolson 1981; Klein and Moeschberger 1997, table 1.7).
EXAMPLE = Example(
    summary="The mean age at death under delayed entry, tested against 62",
    data={
        "entry": [51, 58, 55, 28, 25, 48, 47, 25, 31, 30, 33, 43, 45, 35, 36],
        "age": [52, 59, 57, 50, 57, 59, 61, 61, 62, 67, 68, 69, 69, 65, 76],
        "died": [1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1],
    },
    analysis={
        "kind": "functional",
        "outcome": {"time": "age", "event": "died", "entry": "entry"},
        "parameters": [{"type": "mean"}],
        "null": [62],
    },
)

KIND = Kind(
    "functional",
    FunctionalAnalysis,
    FunctionalResult,
    prepare_inputs,
    run_analysis,
    list_estimates,
    present_result,
    EXAMPLE,
    list_tests=list_tests,
    true_values=TRUE_VALUES,
)
