"""The reference cases, run over HTTP. Consecutive cases alternate between the deployment modes."""

from contextlib import ExitStack
from functools import cache
from itertools import cycle

import pytest

from service.client import ServiceError
from tests.reference.cases import assert_refusal, assert_result, load_cases
from tests.support.deployment import MODES

CASES_WITH_MODES = [
    pytest.param(mode, *case.values, id=f"{mode}-{case.id}")
    for mode, case in zip(cycle(MODES), load_cases())
]


@pytest.fixture(scope="module")
def run_job(deployment_factory):
    """Yield a function that runs an analysis on a file, which is uploaded once for each mode."""

    @cache
    def get_client(mode):
        return deployment_factory(mode).create_client()

    @cache
    def upload_file(client, path):
        dataset_id = client.upload(path)["id"]
        stack.callback(client.delete, f"/v1/datasets/{dataset_id}")
        return dataset_id

    def run_analysis(mode, path, analysis):
        client = get_client(mode)
        return client.result(client.submit(analysis, upload_file(client, path)))

    with ExitStack() as stack:
        yield run_analysis


@pytest.mark.parametrize(("mode", "path", "case"), CASES_WITH_MODES)
def test_reference_case(run_job, mode, path, case):
    try:
        result = run_job(mode, path, case["analysis"])
    except ServiceError as error:
        assert_refusal(error.problem, case)
    else:
        assert_result(result, case)
