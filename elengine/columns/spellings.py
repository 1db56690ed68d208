"""Merging of levels that differ only by case or spacing."""

import re
from collections import defaultdict

import numpy as np

from elengine.columns.cells import Labels, normalize_spelling
from elengine.core.errors import InvalidData

# These patterns match case-folded text. Allele pairs are written like AaBb or A/a, and Rh
# haplotypes like DCe/dce.
_ALLELE_PAIRS_PATTERN = re.compile(r"(?:([a-z])[/|]?\1[,;/]?)+")
_RH_HAPLOTYPE_PATTERN = re.compile(r"(?=.*c)(?=.*e)[cde/]{3,}")
_ROMAN_NUMERAL_KEYS = {"i", "iii", "iv"}
_SEX_AND_BOOLEAN_KEYS = {"f", "m", "n", "y"}
# In longer text, irregular capitals are typing errors, not symbols.
MAX_SYMBOL_LENGTH = 4


def merge_spellings(labels: Labels, column: str, is_case_sensitive: bool | None) -> Labels:
    """Return `labels` with the spellings of each level merged under the most frequent one.

    If `is_case_sensitive` is None it is inferred, or `InvalidData` is raised for `column`.
    """
    groups = _group_levels(labels.levels, bool(is_case_sensitive))
    if is_case_sensitive is None:
        is_case_sensitive = _infer_case_sensitivity(labels.levels, groups, column)
        if is_case_sensitive:
            groups = _group_levels(labels.levels, True)
    if len(groups) == len(labels.levels):
        return Labels(labels.codes, labels.levels, is_case_sensitive)
    row_counts = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:].tolist()
    # The extra last element is indexed by missing cells.
    new_codes, levels = np.full(len(labels.levels) + 1, -1), []
    for code, key in enumerate(sorted(groups)):
        new_codes[groups[key]] = code
        levels.append(labels.levels[max(groups[key], key=row_counts.__getitem__)])
    return Labels(new_codes[labels.codes], levels, is_case_sensitive)


def _group_levels(levels: list[str], is_case_sensitive: bool) -> dict[str, list[int]]:
    """Return the indices in `levels` of each normalized spelling."""
    groups = defaultdict(list)
    for index, level in enumerate(levels):
        groups[normalize_spelling(level, is_case_sensitive)].append(index)
    return groups


def _infer_case_sensitivity(levels: list[str], groups: dict[str, list[int]], column: str) -> bool:
    """Return whether `levels` are genotypes. Raise `InvalidData` if case may carry meaning."""
    is_ambiguous = False
    for key, indices in groups.items():
        if len(indices) == 1 or (key == "ii" and not _ROMAN_NUMERAL_KEYS.isdisjoint(groups)):
            continue
        spellings = {normalize_spelling(levels[index], True) for index in indices}
        if len(spellings) == 1:
            continue
        mixed_spellings = [text for text in spellings if text not in (key, key.upper())]
        if _ALLELE_PAIRS_PATTERN.fullmatch(key) or _RH_HAPLOTYPE_PATTERN.fullmatch(key):
            if mixed_spellings:
                return True
            is_ambiguous = True
        elif key.isalpha() and len(key) <= MAX_SYMBOL_LENGTH:
            is_ambiguous |= any(text != key.title() for text in mixed_spellings) and (
                len(mixed_spellings) > 1
            )
            is_ambiguous |= len(groups) == len(key) == 1 and key not in _SEX_AND_BOOLEAN_KEYS
    if is_ambiguous:
        raise InvalidData.from_message(
            f"Column '{column}' has short codes that differ only by case. Set "
            f'"case_sensitive": {{"{column}": true}} to keep them apart, or false to merge them.',
            column=column,
        )
    return False
