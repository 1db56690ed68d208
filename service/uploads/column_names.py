"""Normalization and deduplication of column names."""

import unicodedata
from collections import defaultdict
from dataclasses import replace
from itertools import count

from elengine.columns.cells import normalize_column
from service.uploads.raw import RawColumn


def assign_unique_names(columns: list[RawColumn]) -> list[RawColumn]:
    """Return `columns` with unique normalized names, dropping those with no name and no values.

    Different columns with the same name all get a numeric suffix, so that none is used by mistake.
    """
    columns_by_name: dict[str, dict[int, RawColumn]] = defaultdict(dict)
    for column_number, column in enumerate(columns, start=1):
        name = " ".join(unicodedata.normalize("NFC", column.name).split())
        if name or normalize_column(column.merge_cells()).null_count < len(column.cells):
            columns_by_name[name or f"column_{column_number}"][column_number] = column
    renamed_columns = {}
    for name, duplicates in columns_by_name.items():
        (column_number, first), *other_columns = duplicates.items()
        if all(
            first.merge_cells().equals(other.merge_cells()) for _, other in other_columns
        ):  # as after a join
            renamed_columns[column_number] = replace(first, name=name)
        else:
            unused_names = (
                candidate
                for suffix in count(1)
                if (candidate := f"{name}_{suffix}") not in columns_by_name
            )
            renamed_columns |= {
                column_number: replace(column, name=next(unused_names))
                for column_number, column in duplicates.items()
            }
    return [renamed_columns[column_number] for column_number in sorted(renamed_columns)]
