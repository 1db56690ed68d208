"""The reference cases, run through `elengine.analyze` with no server."""

from functools import cache

import pytest

from elengine import Refusal, analyze
from elengine.contract.problems import Problem
from tests.reference.cases import assert_refusal, assert_result, load_cases
from tests.support.upload_helpers import parse_upload


@cache
def read_table(path):
    """Parse the file at `path` with the upload readers."""
    return parse_upload(path.read_bytes(), path.name).table


@pytest.mark.parametrize(("path", "case"), load_cases())
def test_reference_case(path, case):
    try:
        result = analyze(read_table(path), case["analysis"])
    except Refusal as refusal:
        assert_refusal(Problem.from_error(refusal).model_dump(), case)
    else:
        assert_result(result, case)
