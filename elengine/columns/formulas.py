"""Model formulas. formulaic supplies the grammar and the coding; it evaluates nothing."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from elengine.columns.expressions import (
    CompiledExpression,
    compile_tree,
    extract_column_name,
    normalize_expression,
    parse_expression,
)
from elengine.columns.formula_checks import (
    check_operator_effects,
    reject_foreign_functions,
    reject_repeated_terms,
)
from elengine.columns.splines import SplineOptions, parse_spline_call
from elengine.core.errors import InvalidSpecification, Refusal

# formulaic expands products and powers term by term: (a + b)**18 would take nine seconds.
MAX_EXPANDED_TERMS = 5_000
MAX_INTERACTION_ORDER = 6
# A sum of plain names, or 1, has nothing to expand. Skipping formulaic for it saves importing
# formulaic and pandas, which take 0.3 s.
_PLAIN_SUM_PATTERN = re.compile(r" *(1|[A-Za-z]\w*( *\+ *[A-Za-z]\w*)*) *", re.ASCII)


@dataclass(frozen=True)
class Factor:
    """A plain column, a column made categorical by C(), or arithmetic on columns, or its spline."""

    name: str
    column: str | None = None
    categorical: bool = False
    reference_level: str | None = None
    expression: CompiledExpression | None = None
    spline: SplineOptions | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.variables if self.expression else (str(self.column),)


@dataclass(frozen=True)
class ParsedFormula:
    """Each term is a product of factors, by name. The intercept is not among them."""

    terms: tuple[tuple[str, ...], ...]
    factors: tuple[Factor, ...]
    intercept: bool

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.factors for name in factor.columns))


# A product of factors, each with whether it omits its reference level.
type CodedTerm = tuple[tuple[str, bool], ...]


@lru_cache(maxsize=1024)
def parse_formula(text: str) -> ParsedFormula:
    if _PLAIN_SUM_PATTERN.fullmatch(text):
        names = re.findall(r"[A-Za-z]\w*", text)
        reject_repeated_terms(names)
        return ParsedFormula(
            tuple((name,) for name in names), tuple(Factor(name, name) for name in names), True
        )
    terms, factors, intercept = [], {}, False
    expanded_terms, computed_factors = _expand_formula(text)
    for term in expanded_terms:
        eval_methods = {
            computed_factors.get(factor.expr, factor.expr): (
                "python" if factor.expr in computed_factors else factor.eval_method.value
            )
            for factor in term.factors
        }
        if eval_methods == {"1": "literal"}:
            intercept = True
            continue
        if "literal" in eval_methods.values() or len(eval_methods) > MAX_INTERACTION_ORDER:
            raise InvalidSpecification(
                f"The term '{':'.join(eval_methods)}' must be "
                f"a product of at most {MAX_INTERACTION_ORDER} "
                "columns or functions of them; put arithmetic inside I()."
            )
        terms.append(tuple(eval_methods))
        for name, eval_method in eval_methods.items():
            factors[name] = (
                Factor(name, column=name)
                if eval_method == "lookup"
                else _parse_computed_factor(name)
            )
    return ParsedFormula(tuple(terms), tuple(factors.values()), intercept)


@lru_cache(maxsize=1024)
def encode_terms(
    terms: tuple[tuple[str, ...], ...], categorical: frozenset[str], intercept: bool
) -> list[tuple[str, CodedTerm]]:
    """Return `terms` with formulaic's choice of the reference levels to omit for full rank.

    Each is paired with its term's name, which repeats if a term needs several products.

    The choice does not depend on the data, so a two-row dummy table determines it.
    """
    if intercept and all(len(term) == 1 for term in terms):  # the intercept spans each reference
        return [("1", ()), *((name, ((name, name in categorical),)) for (name,) in terms)]
    import pandas as pd
    from formulaic import Formula
    from formulaic.parser.types import Factor as Lookup
    from formulaic.parser.types import Term

    product_terms = [Term([Lookup(name, eval_method="lookup") for name in term]) for term in terms]
    intercept_terms = [Term([Lookup("1", eval_method="literal")])] * intercept
    names = {name for term in terms for name in term}
    dummy_data = {name: pd.Categorical([0, 1]) if name in categorical else [0, 1] for name in names}
    matrix = Formula(intercept_terms + product_terms).get_model_matrix(
        pd.DataFrame(dummy_data, index=[0, 1])
    )
    return [
        (
            ":".join(factor.expr for factor in structure.term.factors),
            tuple(
                (scoped_factor.factor.expr, scoped_factor.reduced)
                for scoped_factor in scoped_term.factors
            ),
        )
        for structure in matrix.model_spec.structure
        for scoped_term in structure.scoped_terms
    ]


def _expand_formula(text: str) -> tuple[list[Any], dict[str, str]]:
    """Return formulaic's terms, and the computed factors keyed by placeholder."""
    from formulaic import Formula
    from formulaic.parser import DefaultFormulaParser

    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    if "~" in "".join(text.split("`")[::2]):
        raise InvalidSpecification("Give only the right-hand side of the formula, without '~'.")
    reject_foreign_functions(text)
    try:
        substituted_text, computed_factors = _replace_calls_with_placeholders(text)
        root = parser.get_ast(substituted_text)
        _compute_term_count_bound(root)
        check_operator_effects(root, computed_factors)
        return list(Formula(substituted_text, _parser=parser)), computed_factors
    except Refusal:
        raise
    except Exception:  # formulaic's parser raises several built-in exception types
        raise InvalidSpecification(
            f"'{text}' is not a well-formed formula; write one like age + log(bili) + C(stage), "
            "with odd names in backticks."
        ) from None


def _replace_calls_with_placeholders(text: str) -> tuple[str, dict[str, str]]:
    """Replace each Python expression in `text` with a placeholder, and return the mapping.

    formulaic parses ^ as Python's exclusive or, and would rewrite (a + b)^2 as a + b ^ 2.
    """
    from formulaic.parser.algos import tokenize

    placeholders: dict[str, str] = {}
    for token in reversed(list(tokenize(text))):
        if token.kind.value == "python":
            start, name = token.source_start, normalize_expression(token.token)
            end = token.source_end + 1 + (text[start] == "{")
            placeholder = placeholders.setdefault(name, f"_computed_{len(placeholders)}_")
            text = f"{text[:start]} {placeholder} {text[end:]}"
    return text, {placeholder: name for name, placeholder in placeholders.items()}


def _compute_term_count_bound(node: Any) -> float:
    """Return an upper bound on the terms `node` expands to; raise above `MAX_EXPANDED_TERMS`."""
    if not hasattr(node, "operator"):
        return 1
    symbol = node.operator.symbol
    bounds = [_compute_term_count_bound(argument) for argument in node.args]
    if symbol in ("**", "^"):
        bound = max(bounds[0], 2) ** min(float(node.args[1].token), 64)
    elif symbol in ("+", "-"):
        bound = sum(bounds)
    else:
        bound = bounds[0] * bounds[1] + (symbol != ":") * sum(bounds)
    if bound > MAX_EXPANDED_TERMS:
        raise InvalidSpecification(f"The formula expands to over {MAX_EXPANDED_TERMS:,} terms.")
    return float(bound)


def _parse_computed_factor(name: str) -> Factor:
    match parse_expression(name):
        case ast.Call(ast.Name("C"), [column_node, *contrast_nodes], []) if (
            len(contrast_nodes) <= 1
        ):
            if (column := extract_column_name(column_node)) is None:
                raise _build_categorical_syntax_error()
            reference = _parse_reference_level(contrast_nodes[0]) if contrast_nodes else None
            return Factor(name, column, categorical=True, reference_level=reference)
        case ast.Call(ast.Name("C"), _, _):
            raise _build_categorical_syntax_error()
        case ast.Call(ast.Name("ns" | "bs" as function_name)) as call:
            variable_node, options = parse_spline_call(call, is_natural=function_name == "ns")
            return Factor(name, expression=compile_tree(variable_node), spline=options)
        case tree:
            return Factor(name, expression=compile_tree(tree))


def _parse_reference_level(contrast_node: ast.expr) -> str:
    match contrast_node:
        case ast.Call(
            ast.Attribute(ast.Name("contr"), "treatment") | ast.Name("Treatment"),
            arguments,
            keywords,
        ):
            match [*arguments, *(keyword.value for keyword in keywords)]:
                case [ast.Constant(level)]:
                    return str(level)
    raise _build_categorical_syntax_error()


def _build_categorical_syntax_error() -> Refusal:
    return InvalidSpecification(
        "Write C(column), or C(column, contr.treatment('level')) to choose the reference level."
    )
