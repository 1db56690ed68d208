"""Design matrices from formulas."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from elengine.columns.cells import Labels
from elengine.columns.durations import reject_durations
from elengine.columns.expressions import CompiledExpression, compile_expression
from elengine.columns.formulas import CodedTerm, Factor, ParsedFormula, encode_terms, parse_formula
from elengine.columns.rank import find_dependent_columns
from elengine.columns.rows import MAX_MAGNITUDE, Rows
from elengine.columns.shared_levels import find_reference_index
from elengine.columns.splines import SplineBasis
from elengine.columns.tables import find_column
from elengine.columns.used_rows import UsedRows
from elengine.core.arrays import FloatArray
from elengine.core.errors import ErrorDetail, InvalidData, InvalidSpecification, TooLarge
from elengine.core.products import iter_row_blocks

INTERCEPT = "Intercept"

type FactorValues = Mapping[str, FloatArray | Labels]


@dataclass(frozen=True)
class Design:
    """A row-major matrix over the rows used, with formulaic's column names."""

    names: list[str]
    matrix: FloatArray
    formula: ParsedFormula
    terms: list[CodedTerm]
    levels: dict[str, list[str]]  # of each categorical factor, with the reference first
    term_columns: dict[str, list[int]]  # of each term but the intercept, by a name like "arm:sex"
    splines: dict[str, SplineBasis]  # by factor name, which is also its main effect's term name

    def build_prediction_matrix(self, rows: Rows) -> FloatArray:
        """Return the same design columns for new `rows`, which must have no missing values."""
        values = {
            factor.name: _read_factor(rows, factor, factor.name in self.levels)
            for factor in self.formula.factors
        }
        if len(rows.finalize_rows()) < len(rows.frame):
            raise InvalidSpecification("Each new row needs a value for every covariate.")
        for name, levels in self.levels.items():
            values[name] = _recode_labels(name, values[name], levels)
        values = _evaluate_splines(values, self.splines)
        _, matrix = _build_matrix(self.terms, values, len(rows.frame))
        return matrix


@dataclass(frozen=True)
class Covariates:
    """The values of a formula's factors for all rows, before the rows are finalized."""

    formula: ParsedFormula
    values: FactorValues

    def build_design(
        self, used_rows: UsedRows, intercept: bool, trend: FloatArray | None = None
    ) -> Design:
        """Build the design for `used_rows`.

        If `intercept` is false, the model absorbs a constant: reference levels are omitted as if
        the intercept column were present. If it is true, the column is included unless the formula
        has `- 1`. The model likewise absorbs `trend`, the times of a fitted curve: an interaction
        with time is coded as if its main effect were present, and that effect is omitted.
        """
        values = {
            factor.name: _select_used_values(self.values[factor.name], used_rows)
            for factor in self.formula.factors
        }
        splines = {
            factor.name: factor.spline.fit_basis(
                factor.name, numbers, used_rows.sampling.observation_counts
            )
            for factor in self.formula.factors
            if factor.spline and isinstance(numbers := values[factor.name], np.ndarray)
        }
        values = _evaluate_splines(values, splines)
        time_terms = [] if trend is None else _find_time_terms(self.formula, values, trend)
        coded_terms = encode_terms(
            tuple(dict.fromkeys([*time_terms, *self.formula.terms])),
            frozenset(name for name in values if isinstance(values[name], Labels)),
            self.formula.intercept or not intercept,
        )
        coded_terms = [
            (term_name, term)
            for term_name, term in coded_terms
            if (term or intercept) and (term_name,) not in time_terms
        ]
        terms = [term for _, term in coded_terms]
        levels = {}
        for factor in self.formula.factors:
            if isinstance(labels := values[factor.name], Labels):
                if factor.reference_level or any((factor.name, True) in term for term in terms):
                    values[factor.name] = labels = _move_reference_first(factor, labels, used_rows)
                levels[factor.name] = labels.levels
        term_widths = [_count_term_columns(term, values) for term in terms]
        _check_design_width(sum(term_widths), levels, used_rows.frame.limits.max_design_columns)
        used_rows.frame.limits.check_cell_count(len(used_rows) * sum(term_widths))
        term_columns: dict[str, list[int]] = {}
        column_indices = itertools.count()
        for (term_name, term), width in zip(coded_terms, term_widths, strict=True):
            indices = list(itertools.islice(column_indices, width))
            if term:
                term_columns.setdefault(term_name, []).extend(indices)
        names, matrix = _build_matrix(terms, values, len(used_rows))
        return Design(names, matrix, self.formula, terms, levels, term_columns, splines)


def read_covariates(rows: Rows, formula: str) -> Covariates:
    """Evaluate each factor. A missing cell excludes its row; an undefined value is invalid."""
    parsed_formula = parse_formula(formula)
    values = {}
    for factor in parsed_formula.factors:
        is_text_column = factor.column is not None and not rows.frame.is_numeric(factor.column)
        if is_text_column and not factor.categorical:
            reject_durations(rows.frame, factor.columns[0], allow_categories=True)
        values[factor.name] = _read_factor(rows, factor, factor.categorical or is_text_column)
    for term in dict.fromkeys([*((name,) for name in values), *filter(None, parsed_formula.terms)]):
        rows.add_term([values[name] for name in term])
    return Covariates(parsed_formula, values)


def get_reference_levels(*designs: Design) -> dict[str, str]:
    """Return the reference level of each categorical factor of `designs`, by factor name."""
    return {name: levels[0] for design in designs for name, levels in design.levels.items()}


def read_column_or_expression(rows: Rows, text: str) -> FloatArray:
    """Read the column `text` or, if there is none, evaluate `text` as an expression."""
    if find_column(text, rows.frame.table.column_names) is not None:
        return rows.read_numbers(text)
    expression = compile_expression(text)
    return _evaluate_expression(rows, text, expression, expression.variables)


def require_full_rank(names: Sequence[str], matrix: FloatArray, message_suffix: str = "") -> None:
    """Raise one `InvalidData` listing every column that is zero or collinear with earlier ones.

    Pass a centred `matrix` if the model absorbs a constant (see `center_columns`), or one centred
    within strata with `message_suffix=" within strata"`.
    """
    error_details = []
    for index in find_dependent_columns(matrix):
        defect = "collinear with earlier terms" if matrix[:, index].any() else "constant"
        message = f"'{names[index]}' is {defect}{message_suffix}; remove it."
        error_details.append(ErrorDetail(message, column=names[index]))
    if error_details:
        raise InvalidData.from_details(error_details)


def center_columns(matrix: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `matrix` minus its weighted column means, and those means.

    A constant column becomes exactly 0.
    """
    shifted = matrix - matrix[0]
    shift = weights @ shifted / weights.sum()
    shifted -= shift
    return shifted, matrix[0] + shift


def _read_factor(rows: Rows, factor: Factor, categorical: bool) -> FloatArray | Labels:
    if factor.expression is None:
        return (rows.read_labels if categorical else rows.read_numbers)(factor.columns[0])
    return _evaluate_expression(rows, factor.name, factor.expression, factor.columns)


def _evaluate_expression(
    rows: Rows, name: str, expression: CompiledExpression, column_names: Sequence[str]
) -> FloatArray:
    columns = {column: rows.read_numbers(column) for column in column_names}
    values = expression(columns, len(rows.frame))
    is_undefined = ~(np.abs(values) <= MAX_MAGNITUDE)
    for column in columns.values():
        is_undefined &= ~np.isnan(column)
    message = f"'{name}' is undefined or infinite"
    rows.mark_invalid(is_undefined, message, next(iter(columns), name))
    return values


def _select_used_values(values: FloatArray | Labels, used_rows: UsedRows) -> FloatArray | Labels:
    return used_rows.take_labels(values) if isinstance(values, Labels) else used_rows.take(values)


def _evaluate_splines(
    values: FactorValues, splines: Mapping[str, SplineBasis]
) -> dict[str, FloatArray | Labels]:
    """Return `values` with each spline's variable replaced by its basis matrix."""
    return {
        name: splines[name].evaluate_basis(factor_values)
        if name in splines and not isinstance(factor_values, Labels)
        else factor_values
        for name, factor_values in values.items()
    }


def _find_time_terms(
    formula: ParsedFormula, values: FactorValues, trend: FloatArray
) -> list[tuple[str, ...]]:
    """Return the main effects of the interacting factors that describe the time course.

    These are the factors that span `trend`, and other functions of the same columns.
    """
    interacting_names = {name for term in formula.terms if len(term) > 1 for name in term}
    factors = [factor for factor in formula.factors if factor.name in interacting_names]
    time_columns = {
        factor.columns for factor in factors if _spans_trend(values[factor.name], trend)
    }
    return [(factor.name,) for factor in factors if factor.columns in time_columns]


def _spans_trend(factor_values: FloatArray | Labels, trend: FloatArray) -> bool:
    """Return whether `trend` is a linear function of a factor's columns."""
    if isinstance(factor_values, Labels):
        level_times = np.empty(len(factor_values.levels))
        level_times[factor_values.codes] = trend
        return bool((level_times[factor_values.codes] == trend).all())
    columns = center_columns(np.column_stack([factor_values, trend]), np.ones(len(trend)))[0]
    return columns.shape[1] - 1 in find_dependent_columns(columns)


def _move_reference_first(factor: Factor, labels: Labels, used_rows: UsedRows) -> Labels:
    index = find_reference_index(used_rows.frame, factor.columns[0], labels, factor.reference_level)
    if index == 0:
        return labels
    ordered_levels = [labels.levels[index], *labels.levels[:index], *labels.levels[index + 1 :]]
    return _recode_labels(factor.name, labels, ordered_levels)


def _recode_labels(name: str, labels: FloatArray | Labels, levels: list[str]) -> Labels:
    assert isinstance(labels, Labels)
    level_indices = {level: index for index, level in enumerate(levels)}
    target = Labels(np.arange(len(levels)), levels)
    new_codes = [
        level_indices[level] if level in level_indices else target.find_level_index(level, name)
        for level in labels.levels
    ]
    return Labels(np.array(new_codes)[labels.codes], levels)


def _count_term_columns(term: CodedTerm, values: FactorValues) -> int:
    return math.prod(
        len(factor.levels) - reduced
        if isinstance(factor := values[name], Labels)
        else math.prod(factor.shape[1:])
        for name, reduced in term
    )


def _check_design_width(column_count: int, levels: dict[str, list[str]], max_columns: int) -> None:
    constant_factors = [name for name, factor_levels in levels.items() if len(factor_levels) == 1]
    if constant_factors:
        error_details = [
            ErrorDetail(f"'{name}' is constant; remove it.", column=name)
            for name in constant_factors
        ]
        raise InvalidData.from_details(error_details)
    if column_count > max_columns:
        level_counts = "".join(
            f" '{name}' has {len(factor_levels):,} levels."
            for name, factor_levels in levels.items()
        )
        raise TooLarge(
            f"The formula gives {column_count:,} design "
            f"columns; the limit is {max_columns}.{level_counts}"
        )


def _build_matrix(
    terms: list[CodedTerm], values: FactorValues, row_count: int
) -> tuple[list[str], FloatArray]:
    # Within an interaction the first factor's levels change fastest, as in R.
    products = [
        product[::-1]
        for term in terms
        for product in itertools.product(
            *(_build_factor_columns(*coded_factor, values) for coded_factor in reversed(term))
        )
    ]
    matrix = np.empty((row_count, len(products)))
    names = [":".join(name for name, _ in product) or INTERCEPT for product in products]
    for block in iter_row_blocks(matrix):
        columns = np.ones(matrix[block].T.shape)
        for name, column, product in zip(names, columns, products, strict=True):
            for index, (_, factor_column) in enumerate(product):
                column *= factor_column[block]
                if index and np.abs(column).max() > MAX_MAGNITUDE:
                    message = f"'{name}' is beyond ±{MAX_MAGNITUDE:g}; rescale its columns."
                    raise InvalidData.from_message(message, column=name)
        matrix[block] = columns.T
    return names, matrix


def _build_factor_columns(
    name: str, reduced: bool, values: FactorValues
) -> list[tuple[str, FloatArray]]:
    """Return a factor's named columns: its values, spline basis, or level indicators."""
    factor = values[name]
    if not isinstance(factor, Labels):
        if factor.ndim == 1:
            return [(name, factor)]
        return [(f"{name}[{number}]", column) for number, column in enumerate(factor.T, start=1)]
    return [
        (f"{name}[{'T.' * reduced}{level}]", factor.codes == code)
        for code, level in enumerate(factor.levels)
        if code or not reduced
    ]
