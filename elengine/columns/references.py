"""Validation of a specification against a table's column names, before any cell is read."""

import difflib
from collections.abc import Sequence

from elengine.columns.expressions import compile_expression, compile_time_function
from elengine.columns.formula_checks import reject_unquoted_columns
from elengine.columns.formulas import parse_formula
from elengine.columns.tables import find_column
from elengine.contract.arithmetic import ColumnArithmeticText, ColumnOrArithmeticText
from elengine.contract.fields import ColumnName, FormulaText, find_references
from elengine.contract.wire import Request
from elengine.core.errors import MAX_REPORTED_ROWS, ErrorDetail, InvalidSpecification
from elengine.core.limits import Limits

OPERATOR_CHARACTERS = frozenset("(+-*/^`")
# The fields of an outcome that are known when follow-up starts, so they may be covariates.
BASELINE_POINTERS = (
    "/outcome/entry",
    "/outcome/time/start",
    "/outcome/lower/start",
    "/outcome/upper/start",
)


def resolve_required_columns(
    spec: Request, available_names: Sequence[str], limits: Limits
) -> list[str]:
    """Return the columns that `spec` reads, rejecting unknown columns and invalid formulas."""
    required_names: dict[str, None] = {}
    error_details = []
    references = list(find_references(spec))
    outcome_columns = {
        find_column(text, available_names): pointer
        for pointer, text in references
        if pointer.startswith("/outcome/") and not pointer.startswith(BASELINE_POINTERS)
    }
    for pointer, text in references:
        try:
            names = _extract_column_names(text, available_names, limits)
        except InvalidSpecification as refusal:
            error_details.append(ErrorDetail(refusal.message, pointer))
            continue
        for name in names:
            if len(error_details) >= MAX_REPORTED_ROWS:  # each suggestion compares all columns
                break
            if (resolved_name := find_column(name, available_names)) is None:
                error_details.append(_build_unknown_column_error(name, pointer, available_names))
            elif resolved_name in outcome_columns and (
                isinstance(text, FormulaText) or pointer == "/group"
            ):
                is_time = outcome_columns[resolved_name].startswith("/outcome/time")
                error_details.append(_build_outcome_column_error(resolved_name, pointer, is_time))
            else:
                required_names[resolved_name] = None
    if error_details:
        raise InvalidSpecification.from_details(error_details)
    return list(required_names)


def _extract_column_names(text: str, available_names: Sequence[str], limits: Limits) -> list[str]:
    is_expression = (
        isinstance(text, ColumnOrArithmeticText)
        and find_column(text, available_names) is None
        and not OPERATOR_CHARACTERS.isdisjoint(text)
    )
    if isinstance(text, ColumnName) and not is_expression:
        return [text]
    if len(text) > limits.max_formula_characters:
        raise InvalidSpecification(
            "A formula or expression may have at most "
            f"{limits.max_formula_characters:,} characters."
        )
    if is_expression:
        try:
            return list(compile_expression(text).variables) or [text]
        except InvalidSpecification as refusal:
            raise InvalidSpecification(
                f"The data have no column '{text}', nor is it an expression. {refusal.message}"
            ) from None
    if isinstance(text, FormulaText):
        reject_unquoted_columns(text, available_names)
        if isinstance(text, ColumnArithmeticText):
            return list(compile_expression(text).variables)
        return parse_formula(text).columns
    compile_time_function(text)
    return []


def _build_outcome_column_error(name: str, pointer: str, is_time: bool) -> ErrorDetail:
    message = (
        f"Column '{name}' is part of the outcome, so it cannot also explain it; remove it from "
        f'"{pointer.removeprefix("/")}".'
    )
    if is_time:
        message += (
            " For a hazard ratio that changes with time, split the rows at fixed times with "
            '"entry", and interact the covariate with the period.'
        )
    return ErrorDetail(message, pointer, name)


def _build_unknown_column_error(
    name: str, pointer: str, available_names: Sequence[str]
) -> ErrorDetail:
    names_by_casefold = {column.casefold(): column for column in available_names}
    close_matches = difflib.get_close_matches(name[:200].casefold(), names_by_casefold, n=1)
    advice = f" Did you mean '{names_by_casefold[close_matches[0]]}'?" if close_matches else ""
    return ErrorDetail(f"The data have no column '{name}'.{advice}", pointer, str(name))
