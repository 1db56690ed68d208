"""Float64 evaluation of user expressions, in formulas and in `of`, over an allow-listed AST.

No input is ever passed to Python's evaluator.
"""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from elengine.core.arrays import FloatArray
from elengine.core.errors import InvalidSpecification, Refusal

MAX_DEPTH = 100

_UNARY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": np.positive,
    "abs": np.abs,
    "ceil": np.ceil,
    "cos": np.cos,
    "exp": np.exp,
    "expm1": np.expm1,
    "floor": np.floor,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
_BINARY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "max": np.maximum,
    "maximum": np.maximum,
    "min": np.minimum,
    "minimum": np.minimum,
}
_ARITHMETIC_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_BOOLEAN_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
_QUOTED_PATTERN = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|\^""")
_PLACEHOLDER_PATTERN = re.compile(r""""[^"]*"|'[^']*'|\b_quoted_\d+_\b|\*\*""")

type VariableValues = Mapping[str, FloatArray]
type Evaluator = Callable[[VariableValues], Any]


@dataclass(frozen=True)
class CompiledExpression:
    """A validated expression, and the variables that it reads."""

    variables: tuple[str, ...]
    evaluator: Evaluator

    def __call__(self, values: VariableValues, row_count: int) -> FloatArray:
        """Evaluate for `row_count` rows. The result is NaN or infinite where it is undefined."""
        with np.errstate(all="ignore"):
            return np.full(row_count, self.evaluator(values), np.float64)


@lru_cache(maxsize=1024)
def compile_expression(text: str) -> CompiledExpression:
    """Validate and compile `text`. `^` is a power, and backticks quote non-identifier names."""
    return compile_tree(parse_expression(text))


def compile_time_function(text: str) -> Callable[[FloatArray], FloatArray]:
    """Compile an `of` expression to a function of the times t."""
    expression = compile_expression(text)
    if unknown_variables := set(expression.variables) - {"t"}:
        raise InvalidSpecification(
            f"The expression may use only t, not '{min(unknown_variables)}'."
        )
    return lambda times: expression({"t": times}, len(times))


def parse_expression(text: str) -> ast.expr:
    """Parse `text` without evaluating it. Names in backticks become plain `ast.Name` nodes."""
    tree, quoted_names = _parse_with_placeholders(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted_names.get(node.id, node.id)
    return tree


def normalize_expression(text: str) -> str:
    """Return `text` with canonical spacing and parentheses, as in formulaic's factor names."""
    tree, quoted_names = _parse_with_placeholders(text)
    uses_caret = any(match[0] == "^" for match in _QUOTED_PATTERN.finditer(text))

    def restore_token(match: re.Match[str]) -> str:
        if match[0] in quoted_names:
            return f"`{quoted_names[match[0]]}`"
        return "^" if uses_caret and match[0] == "**" else match[0]

    return _PLACEHOLDER_PATTERN.sub(restore_token, ast.unparse(tree))


def extract_column_name(node: ast.expr) -> str | None:
    """Return the column name in `node`, or None. As in R, it may contain dots: ph.ecog."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return ".".join([node.id, *attributes]) if isinstance(node, ast.Name) else None


def _parse_with_placeholders(text: str) -> tuple[ast.expr, dict[str, str]]:
    """Return the AST with placeholders for names in backticks, and the names by placeholder."""
    quoted_names: dict[str, str] = {}

    def rewrite_token(match: re.Match[str]) -> str:
        if match[1] is None:
            return "**" if match[0] == "^" else match[0]
        placeholder = f"_quoted_{len(quoted_names)}_"
        quoted_names[placeholder] = match[1]
        return f" {placeholder} "

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_QUOTED_PATTERN.sub(rewrite_token, text).strip(), mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise InvalidSpecification(f"'{text}' is not a well-formed expression.") from None
    return tree, quoted_names


def compile_tree(tree: ast.expr) -> CompiledExpression:
    """Validate and compile `tree`, from `parse_expression`."""
    variables: list[str] = []
    evaluator = _compile_node(tree, variables, 0)
    return CompiledExpression(tuple(dict.fromkeys(variables)), evaluator)


def _compile_node(node: ast.expr, variables: list[str], depth: int) -> Evaluator:
    if depth > MAX_DEPTH:
        raise InvalidSpecification(f"An expression may nest at most {MAX_DEPTH} operations.")
    if (name := extract_column_name(node)) is not None:
        variables.append(name)
        return lambda values: values[name]
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        number = float(str(node.value + 0))  # via str, a huge integer becomes infinity
        return lambda values: np.float64(number)
    function, operands = _resolve_operation(node)
    evaluators = [_compile_node(operand, variables, depth + 1) for operand in operands]
    return lambda values: function(*(evaluator(values) for evaluator in evaluators))


def _resolve_operation(node: ast.expr) -> tuple[Callable[..., Any], list[ast.expr]]:
    match node:
        case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC_OPERATORS:
            return _ARITHMETIC_OPERATORS[type(operator)], [left, right]
        case ast.UnaryOp(ast.Not(), operand):
            return _wrap_predicate(np.logical_not), [operand]
        case ast.UnaryOp(operator, operand) if type(operator) in _ARITHMETIC_OPERATORS:
            return _ARITHMETIC_OPERATORS[type(operator)], [operand]
        case ast.BoolOp(operator, operands):
            combine = _BOOLEAN_OPERATORS[type(operator)]
            return _wrap_predicate(lambda *conditions: reduce(combine, conditions)), operands
        case ast.Compare(left, operators, comparators) if all(
            type(op) in _BOOLEAN_OPERATORS for op in operators
        ):
            comparisons = [_BOOLEAN_OPERATORS[type(operator)] for operator in operators]
            return _wrap_predicate(_chain_comparisons(comparisons)), [left, *comparators]
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), arguments, []):
            functions = {1: _UNARY_FUNCTIONS, 2: _BINARY_FUNCTIONS}.get(len(arguments), {})
            if function := functions.get(name):
                return function, arguments
    raise _build_unsupported_syntax_error()


def _chain_comparisons(comparisons: list[Callable[..., Any]]) -> Callable[..., Any]:
    """Return a function that evaluates chained `comparisons`, such as a < b <= c."""
    return lambda *operands: reduce(
        np.logical_and,
        (compare(*operands[index : index + 2]) for index, compare in enumerate(comparisons)),
    )


def _wrap_predicate(predicate: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `predicate` to return 1 or 0, or NaN if an operand is NaN: log(−1) > 0 is not false."""

    def evaluate_predicate(*operands: Any) -> Any:
        is_undefined = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(is_undefined, np.nan, predicate(*operands))

    return evaluate_predicate


def _build_unsupported_syntax_error() -> Refusal:
    functions = ", ".join(sorted(_UNARY_FUNCTIONS | _BINARY_FUNCTIONS))
    return InvalidSpecification(
        "An expression may hold only numbers, names, + - * / ^, comparisons, and, or, not, "
        f"and these functions: {functions}."
    )
