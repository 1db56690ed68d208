"""Kind `robust_longitudinal_model`: robust and quantile splines with clustered standard errors."""

from elengine.analyses.robust_longitudinal_model.prepare import prepare_inputs
from elengine.analyses.robust_longitudinal_model.present import list_estimates, present_result
from elengine.analyses.robust_longitudinal_model.request import RobustLongitudinalModelAnalysis
from elengine.analyses.robust_longitudinal_model.result import RobustLongitudinalModelResult
from elengine.analyses.robust_longitudinal_model.run import run_analysis
from elengine.analyses.robust_longitudinal_model.scoring import TRUE_VALUES
from elengine.families.kind import Example, Kind
from elengine.families.longitudinal.example import EXAMPLE_VISITS
from elengine.families.named_tests import list_coefficient_tests

KIND = Kind(
    name="robust_longitudinal_model",
    specification_type=RobustLongitudinalModelAnalysis,
    result_type=RobustLongitudinalModelResult,
    prepare_inputs=prepare_inputs,
    run_analysis=run_analysis,
    list_estimates=list_estimates,
    present_result=present_result,
    example=Example(
        summary="Haemoglobin after surgery, by a fit that resists outlying values",
        data=EXAMPLE_VISITS,
        analysis={
            "kind": "robust_longitudinal_model",
            "outcome": {"value": "haemoglobin"},
            "time": "day",
            "subject": "patient",
            "covariates": "arm",
            "loss": {"type": "huber"},
            "empirical_likelihood": True,
        },
    ),
    list_tests=list_coefficient_tests,
    true_values=TRUE_VALUES,
)
