"""Kind `longitudinal_model`: a semiparametric mixed model with influence diagnostics."""

from elengine.analyses.longitudinal_model.prepare import prepare_inputs
from elengine.analyses.longitudinal_model.present import list_estimates, present_result
from elengine.analyses.longitudinal_model.request import LongitudinalModelAnalysis
from elengine.analyses.longitudinal_model.result import LongitudinalModelResult
from elengine.analyses.longitudinal_model.run import run_analysis
from elengine.families.estimands import TrueValues
from elengine.families.kind import Example, Kind
from elengine.families.longitudinal.example import EXAMPLE_VISITS
from elengine.families.longitudinal.scoring import derive_curve_estimands
from elengine.families.named_tests import list_coefficient_tests

KIND = Kind(
    name="longitudinal_model",
    specification_type=LongitudinalModelAnalysis,
    result_type=LongitudinalModelResult,
    prepare_inputs=prepare_inputs,
    run_analysis=run_analysis,
    list_estimates=list_estimates,
    present_result=present_result,
    example=Example(
        summary="Haemoglobin after surgery, with a random level for each patient",
        data=EXAMPLE_VISITS,
        analysis={
            "kind": "longitudinal_model",
            "outcome": {"value": "haemoglobin"},
            "time": "day",
            "subject": "patient",
            "covariates": "arm",
            "diagnostics": {},
        },
    ),
    list_tests=list_coefficient_tests,
    true_values=TrueValues[LongitudinalModelAnalysis](derive_longitudinal=derive_curve_estimands),
)
