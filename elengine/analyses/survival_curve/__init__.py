"""Kind `survival_curve`: the curve of one sample with its limits, band and summaries."""

from elengine.analyses.survival_curve.overlay import count_at_shared_times
from elengine.analyses.survival_curve.prepare import prepare_inputs
from elengine.analyses.survival_curve.present import list_estimates, present_result
from elengine.analyses.survival_curve.request import SurvivalCurveAnalysis
from elengine.analyses.survival_curve.result import SurvivalCurveResult
from elengine.analyses.survival_curve.run import run_analysis
from elengine.analyses.survival_curve.scoring import TRUE_VALUES, list_tests
from elengine.families.kind import Example, Kind

# Weeks in remission of leukaemia patients given 6-mercaptopurine (Freireich and others 1963).
EXAMPLE = Example(
    summary="The curve, its median, and survival at 10 and 20 weeks",
    data={
        "weeks": [6, 6, 6, 6, 7, 9, 10, 10, 11, 13, 16, 17, 19, 20, 22, 23, 25, 32, 32, 34, 35],
        "relapsed": [1, 1, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0],
    },
    analysis={
        "kind": "survival_curve",
        "outcome": {"time": "weeks", "event": "relapsed"},
        "times": [10, 20],
    },
)

KIND = Kind(
    "survival_curve",
    SurvivalCurveAnalysis,
    SurvivalCurveResult,
    prepare_inputs,
    run_analysis,
    list_estimates,
    present_result,
    EXAMPLE,
    list_tests=list_tests,
    count_at_shared_times=count_at_shared_times,
    true_values=TRUE_VALUES,
)
