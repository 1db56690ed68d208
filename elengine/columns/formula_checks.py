"""Checks that each part of a formula has an effect on the model."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from elengine.core.errors import InvalidSpecification

_FUNCTION_ADVICE = {
    ("factor", "as.factor", "as_factor", "ordered", "as.character", "c"): "write C(column)",
    ("relevel",): "write C(column, contr.treatment('level'))",
    ("strata",): 'name the column in the field "strata"',
    ("cluster",): 'name the column in the field "cluster"',
    ("frailty", "frailty.gamma"): 'set "model": "shared_gamma_frailty" and the field "cluster"',
    ("offset",): 'use the field "offset" of the kind estimating_equations',
    ("Surv",): 'name the time and event in the field "outcome"',
    ("tt",): 'give start-stop rows with "entry" and "subject"',
    ("poly",): "write x + I(x^2), or ns(x, df=4)",
    ("rcs", "s", "pspline", "cr"): "write ns(x, df=4)",
    ("as.numeric", "as.integer"): "write the column's name alone",
    ("ln",): "write log(x)",
}
_QUOTED_PATTERN = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_OPERATOR_PATTERN = re.compile(r"[-+*/:^(]")


def reject_foreign_functions(formula: str) -> None:
    """Raise `InvalidSpecification` with the right spelling for a function of another package."""
    called_names = re.findall(r"(?<![\w.])([\w.]+)\(", _QUOTED_PATTERN.sub("``", formula))
    for names, advice in _FUNCTION_ADVICE.items():
        if foreign_names := [name for name in called_names if name in names]:
            raise InvalidSpecification(f"A formula has no function {foreign_names[0]}(); {advice}.")


def reject_repeated_terms(terms: Iterable[str]) -> None:
    """Raise `InvalidSpecification` if a term is written twice in one sum."""
    seen_terms = set()
    for term in terms:
        if term in seen_terms:
            raise InvalidSpecification(f"The formula has the term '{term}' twice; remove one.")
        seen_terms.add(term)


def reject_unquoted_columns(formula: str, column_names: Sequence[str]) -> None:
    """Raise `InvalidSpecification` if `formula` has a name such as IL-1 outside backticks."""
    unquoted_text = _QUOTED_PATTERN.sub("``", formula).casefold()
    for name in column_names:
        folded_name = name.casefold()
        # Read as a formula, a column named "log(bili)" means what its name says.
        is_ambiguous = _OPERATOR_PATTERN.search(name) and not _is_function_call(name)
        if (
            folded_name in unquoted_text
            and is_ambiguous
            and re.search(r"[^\W\d]", name)
            and re.search(rf"(?<![\w.]){re.escape(folded_name)}(?![\w.])", unquoted_text)
        ):
            raise InvalidSpecification(
                f"Write the column '{name}' in backticks, as `{name}`. If operators are meant, "
                "change the spaces around them."
            )


def check_operator_effects(root: Any, computed_factors: Mapping[str, str]) -> None:
    """Raise `InvalidSpecification` if an operator in formulaic's tree `root` has no effect.

    `computed_factors` maps the placeholders in the tree to their text.
    """

    def format_terms(terms: Iterable[Any]) -> str:
        return " + ".join(
            ":".join(computed_factors.get(factor.expr, factor.expr) for factor in term.factors)
            for term in terms
        )

    def evaluate_node(node: Any) -> Any:
        if not hasattr(node, "operator"):
            return node.to_terms()
        operands = list(map(evaluate_node, node.args))
        _reject_numbers(node.operator.symbol, list(map(format_terms, operands)))
        terms = node.operator.to_terms(*operands)
        if not _has_effect(node.operator.symbol, list(map(set, operands)), set(terms)):
            raise _build_no_effect_error(node.operator.symbol, list(map(format_terms, operands)))
        return terms

    evaluate_node(root)
    reject_repeated_terms(
        format_terms(leaf.to_terms()) for leaf in _list_summands(root) if leaf.token != "1"
    )


def _is_function_call(text: str) -> bool:
    return bool(re.fullmatch(r"(log\w*|sqrt|exp|abs|I|C)\(.*\)", text))


def _list_summands(node: Any) -> list[Any]:
    """Return the tokens that `node` adds directly."""
    if not hasattr(node, "operator"):
        return [node]
    if node.operator.symbol != "+":
        return []
    return [leaf for argument in node.args for leaf in _list_summands(argument)]


def _reject_numbers(symbol: str, operand_texts: list[str]) -> None:
    """Reject a number, other than an exponent or the intercept's 1 in a sum."""
    for text in operand_texts[:1] if symbol in ("^", "**") else operand_texts:
        if re.fullmatch(r"[\d.]+", text) and not (text == "1" and symbol in ("+", "-")):
            raise InvalidSpecification(
                f"The number {text} is not a term of a formula. Put arithmetic inside I(), as in "
                "I(age - 60), and an odd column name in backticks, as in `CA-125`."
            )


def _has_effect(symbol: str, operands: list[set[Any]], terms: set[Any]) -> bool:
    if symbol == "+":
        return True
    if symbol == "-":
        removed_terms = {term for term in operands[-1] if str(term) != "1"}
        return removed_terms <= (operands[0] if len(operands) == 2 else set())
    return terms != operands[0] and (symbol in ("^", "**") or terms != operands[1])


def _build_no_effect_error(symbol: str, operand_texts: list[str]) -> InvalidSpecification:
    first, last = (
        f"({text})" if " + " in text else text for text in (operand_texts[0], operand_texts[-1])
    )
    if symbol == "-":
        return InvalidSpecification(
            f"'- {last}' removes a term that the formula does not have. Put a difference inside "
            "I(), as in I(a - b), and a column name with a hyphen in backticks."
        )
    part = f"{first}{symbol}{last}"
    advice = (
        f"a power crosses the terms of a sum. For arithmetic, write I({part})"
        if symbol in ("^", "**")
        else "a term crossed with itself is that term. For a square, write I(x^2)"
    )
    return InvalidSpecification(f"The '{symbol}' in '{part}' has no effect: {advice}.")
