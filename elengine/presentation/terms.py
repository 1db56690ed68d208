"""Phrases that say which contrast a regression coefficient estimates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from elengine.presentation.labels import get_column_label

# A level's indicator, such as "arm[T.b]", or "arm[b]" where no reference level is omitted.
LEVEL_PATTERN = re.compile(r"(?P<factor>.+?)\[(?P<reduced>T\.)?(?P<level>.*)\]", re.DOTALL)
CATEGORICAL_PATTERN = re.compile(r"C\(([^,]+).*\)")
TREATMENT_PATTERN = re.compile(r"""C\(.*[tT]reatment\((?:\w+=)?['"]?(.*?)['"]?\)\)""")
SPLINE_PATTERN = re.compile(r"[nb]s\((log\w*\([^()]*\)|[^,()]+)[,)].*")
SPLINE_COEFFICIENT_PATTERN = re.compile(r"\b[nb]s\(.*\)\[\d+\]")


@dataclass(frozen=True)
class _Component:
    """One factor of a design column's name. `level` is None for a number."""

    factor: str
    level: str | None
    has_reference: bool

    @property
    def column(self) -> str:
        """The label of the factor's column, or else the text of its expression."""
        match = CATEGORICAL_PATTERN.fullmatch(self.factor) or SPLINE_PATTERN.fullmatch(self.factor)
        return get_column_label((match[1] if match else self.factor).strip("`"))

    def format_label(self, reference_levels: Mapping[str, str]) -> str:
        if self.level is None:
            return self.column
        if SPLINE_PATTERN.fullmatch(self.factor):
            return f"{self.column}: spline basis {self.level}"
        if not self.has_reference:
            return f"{self.column}: {self.level}"
        reference = get_reference_level(self.factor, reference_levels) or "its reference level"
        return f"{self.column}: {self.level} against {reference}"


def format_term_label(name: str, reference_levels: Mapping[str, str]) -> str:
    """Return the label of a coefficient or term, such as "Treatment: Lev+5FU against Obs"."""
    if name.startswith("scale:"):
        return f"Scale of {format_term_label(name.removeprefix('scale:'), reference_levels)}"
    return " × ".join(item.format_label(reference_levels) for item in _parse_components(name))


def get_reference_level(factor: str, reference_levels: Mapping[str, str]) -> str | None:
    """Return the reference level of `factor`. Release 0.1.0 stored one only within the name."""
    match = TREATMENT_PATTERN.fullmatch(factor)
    return reference_levels.get(factor, match[1] if match else None)


def find_factor(name: str) -> str | None:
    """Return the factor or spline whose main effect includes the coefficient `name`, or None."""
    first, *others = _parse_components(name)
    is_main_effect = not others and (first.has_reference or is_spline_coefficient(name))
    return first.factor if is_main_effect else None


def has_interaction(name: str) -> bool:
    return len(_parse_components(name.removeprefix("scale:"))) > 1


def is_spline_coefficient(name: str) -> bool:
    return SPLINE_COEFFICIENT_PATTERN.search(name) is not None


def describe_term(name: str, names: Sequence[str], reference_levels: Mapping[str, str]) -> str:
    """Describe the contrast of coefficient `name`, such as "one unit more of age".

    `names` are all the model's coefficients: a term inside an interaction holds only at the other
    factors' reference levels, or zero. `reference_levels` is empty in results of release 0.1.0.
    """
    if name in ("Intercept", "model_parameter") or name.startswith("scale:"):
        return name
    components = _parse_components(name)
    first, qualifiers = components[0], []
    label = format_term_label(name, reference_levels)
    if len(components) > 1:
        phrase = f"the interaction {label}"
    else:
        phrase = f"one unit more of {label}" if first.level is None else label
    if conditions := _list_conditions(components, names, reference_levels):
        qualifiers.append(f"only where {' and '.join(conditions)}")
    return ", ".join([phrase, *qualifiers]) + "," * bool(qualifiers)


def describe_omitted_coefficients(described_count: int, total_count: int) -> list[str]:
    """Return a sentence on the coefficients that the findings leave out, if there are any."""
    if total_count <= described_count:
        return []
    return [
        f"These are the first {described_count} of {total_count:,} coefficients, in the order of "
        "the formula; the table of coefficients lists them all."
    ]


def _list_conditions(
    components: Sequence[_Component], names: Sequence[str], reference_levels: Mapping[str, str]
) -> list[str]:
    """Return the values of other factors at which the interactions of `components` vanish."""
    factors, conditions = {component.factor for component in components}, []
    for other_name in names:
        others = [] if other_name.startswith("scale:") else _parse_components(other_name)
        if not factors < {other.factor for other in others}:
            continue
        for other in others:
            if other.factor in factors:
                continue
            if not other.has_reference:
                conditions.append(f"{other.column} = 0")
            elif (reference_level := get_reference_level(other.factor, reference_levels)) is None:
                conditions.append(f"{other.column} is at its reference level")
            else:
                conditions.append(f"{other.column} = {reference_level}")
    return list(dict.fromkeys(conditions))


def _parse_components(name: str) -> list[_Component]:
    """Split `name` at each colon that is outside a level and outside parentheses."""
    components, pending_parts = [], []
    parts = name.split(":")
    for index, part in enumerate(parts):
        pending_parts.append(part)
        text = ":".join(pending_parts)
        is_complete = text.endswith("]") if "[" in text else text.count("(") <= text.count(")")
        if is_complete or index == len(parts) - 1:
            match = LEVEL_PATTERN.fullmatch(text)
            components.append(
                _Component(match["factor"], match["level"], bool(match["reduced"]))
                if match
                else _Component(text, None, False)
            )
            pending_parts = []
    return components
