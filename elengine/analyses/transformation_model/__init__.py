"""Kind `transformation_model`: Cox, proportional odds, frailty and related models."""

from elengine.analyses.transformation_model.prepare import prepare_inputs
from elengine.analyses.transformation_model.present import present_result
from elengine.analyses.transformation_model.request import TransformationModelAnalysis
from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.analyses.transformation_model.run import run_analysis
from elengine.analyses.transformation_model.scoring import TRUE_VALUES, list_tests
from elengine.analyses.transformation_model.subgroup_effects import add_subgroup_support
from elengine.families.kind import Example, Kind
from elengine.families.regression.present import list_estimates
from elengine.families.regression.set_deletion import RefittedRegression

_MODEL_KIND = Kind(
    name="transformation_model",
    specification_type=TransformationModelAnalysis,
    result_type=TransformationModelResult,
    prepare_inputs=prepare_inputs,
    run_analysis=RefittedRegression(prepare_inputs, run_analysis).run_analysis,
    list_estimates=list_estimates,
    present_result=present_result,
    example=Example(
        "A Cox model, and the patients who drive it",
        {
            "months": [3, 5, 6, 8, 8, 11, 14, 17, 21, 24, 30, 36],
            "died": [1, 1, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0],
            "age": [74, 61, 69, 70, 57, 66, 72, 54, 63, 55, 67, 58],
            "treated": [0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 0, 1],
        },
        {
            "kind": "transformation_model",
            "outcome": {"time": "months", "event": "died"},
            "covariates": "age + treated",
            "diagnostics": {},
        },
    ),
    list_tests=list_tests,
    true_values=TRUE_VALUES,
    simulation_defaults={"proportional_hazards_test": None},
)
KIND = add_subgroup_support(_MODEL_KIND)
