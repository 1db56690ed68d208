"""Kind `estimating_equations`: regression by estimating equations, with optional instruments."""

from elengine.analyses.estimating_equations.prepare import prepare_inputs
from elengine.analyses.estimating_equations.present import present_result
from elengine.analyses.estimating_equations.request import EstimatingEquationsAnalysis
from elengine.analyses.estimating_equations.result import EstimatingEquationsResult
from elengine.analyses.estimating_equations.run import run_analysis
from elengine.analyses.estimating_equations.scoring import TRUE_VALUES, list_tests
from elengine.families.kind import Example, Kind
from elengine.families.regression.present import list_estimates
from elengine.families.regression.set_deletion import RefittedRegression

KIND = Kind(
    name="estimating_equations",
    specification_type=EstimatingEquationsAnalysis,
    result_type=EstimatingEquationsResult,
    prepare_inputs=prepare_inputs,
    run_analysis=RefittedRegression(prepare_inputs, run_analysis).run_analysis,
    list_estimates=list_estimates,
    present_result=present_result,
    example=Example(
        "Length of stay by age, with empirical-likelihood intervals",
        {
            "days": [2, 4, 3, 7, 5, 4, 9, 6, 12, 8, 7, 15],
            "age": [34, 41, 45, 52, 55, 58, 63, 66, 71, 74, 78, 85],
        },
        {
            "kind": "estimating_equations",
            "outcome": {"value": "days"},
            "covariates": "age",
            "family": "poisson",
            "inference": "empirical_likelihood",
        },
    ),
    list_tests=list_tests,
    true_values=TRUE_VALUES,
)
