"""The enum of warning codes and its generated page."""

from pathlib import Path

import pytest
from pydantic import ValidationError

from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode, render_warning_page

PAGE_PATH = Path(__file__).parents[2] / "docs" / "warnings.md"


def test_generated_page_is_current():
    page = PAGE_PATH.read_text(encoding="utf-8")

    assert page == render_warning_page() + "\n", "Run `make warning-codes`."


def test_undeclared_code_is_rejected():
    with pytest.raises(ValidationError):
        AnalysisWarning(code="undeclared", message="Text.")


def test_every_code_has_a_description():
    assert [code for code in WarningCode if not code.description] == []
