"""The tests of a regression that a simulation scores."""

from elengine.contract.results import Test
from elengine.families.named_tests import list_coefficient_tests
from elengine.families.regression.result import RegressionResult


def list_regression_tests(result: RegressionResult, primary_name: str) -> dict[str, Test]:
    """Return the joint tests, starting with `primary_name`, and then each coefficient's test."""
    joint_tests = dict(result.tests or {})
    names = sorted(joint_tests, key=lambda name: name != primary_name)
    available_tests = {name: joint_tests[name] for name in names if joint_tests[name]}
    return available_tests | list_coefficient_tests(None, result)
