"""Kind `comparison`: differences, ratios and tests between groups."""

from elengine.analyses.comparison.deletion import run_with_deletion
from elengine.analyses.comparison.prepare import prepare_inputs
from elengine.analyses.comparison.present import list_estimates
from elengine.analyses.comparison.present_deletion import present_with_deletion
from elengine.analyses.comparison.request import ComparisonAnalysis
from elengine.analyses.comparison.result import ComparisonResult
from elengine.analyses.comparison.scoring import TRUE_VALUES, list_tests
from elengine.families.kind import Example, Kind

# Weeks in remission of leukaemia patients, by arm (Freireich and others 1963).
EXAMPLE = Example(
    summary="How much longer remission lasts on the drug, over the first 23 weeks",
    data={
        "arm": ["control"] * 21 + ["drug"] * 21,
        "weeks": [
            *(1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23),
            *(6, 6, 6, 6, 7, 9, 10, 10, 11, 13, 16, 17, 19, 20, 22, 23, 25, 32, 32, 34, 35),
        ],
        "relapsed": [1] * 21 + [1, 1, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0],
    },
    analysis={
        "kind": "comparison",
        "outcome": {"time": "weeks", "event": "relapsed"},
        "group": "arm",
        "parameter": {"type": "restricted_mean", "horizon": 23},
    },
)

KIND = Kind(
    "comparison",
    ComparisonAnalysis,
    ComparisonResult,
    prepare_inputs,
    run_with_deletion,
    list_estimates,
    present_with_deletion,
    EXAMPLE,
    list_tests=list_tests,
    true_values=TRUE_VALUES,
)
