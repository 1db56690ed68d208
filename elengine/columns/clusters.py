"""Consistency checks of subjects and clusters, on the arrays of the used rows."""

import numpy as np

from elengine.core.arrays import BoolArray, FloatArray, IntArray
from elengine.core.ties import add_tie_tolerance


def sort_subject_rows(subject_codes: IntArray, entry: FloatArray | None) -> IntArray:
    """Return an order in which each subject's rows are adjacent, by increasing `entry`.

    `subject_codes` must use every code from 0 to its maximum.
    """
    continues_subject = subject_codes[1:] == subject_codes[:-1]
    is_grouped = len(subject_codes) - np.count_nonzero(continues_subject) == subject_codes.max() + 1
    entry = np.zeros(len(subject_codes)) if entry is None else entry
    if is_grouped and not (continues_subject & (entry[1:] < entry[:-1])).any():
        return np.arange(len(subject_codes))  # most extracts are in this order, and need no sort
    return np.lexsort((entry, subject_codes))


def find_overlapping_rows(
    subject_codes: IntArray, entry: FloatArray | None, time: FloatArray
) -> BoolArray:
    """Return a mask of the rows whose (`entry`, `time`] overlaps the subject's next or previous.

    Without `entry`, all rows start together, so every row of a repeated subject overlaps.
    """
    if entry is None:
        return np.asarray(np.bincount(subject_codes)[subject_codes] > 1)
    order = sort_subject_rows(subject_codes, entry)
    subject_codes, entry, time = subject_codes[order], entry[order], time[order]
    continues_subject = subject_codes[1:] == subject_codes[:-1]
    overlaps_next = continues_subject & (add_tie_tolerance(entry[1:]) < time[:-1])
    row_mask = np.zeros(len(time), bool)
    row_mask[order[1:][overlaps_next]] = row_mask[order[:-1][overlaps_next]] = True
    return row_mask


def order_by_first_appearance(codes: IntArray) -> IntArray:
    """Return the distinct `codes`, which run from 0 without gaps, in order of first appearance."""
    first_rows = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    return np.argsort(first_rows)


def find_rows_in_several_clusters(subject_codes: IntArray, cluster_codes: IntArray) -> BoolArray:
    """Return a mask of all rows of the subjects that have more than one of `cluster_codes`."""
    subject_clusters = np.empty(subject_codes.max() + 1, np.int64)
    subject_clusters[subject_codes] = cluster_codes
    has_several = np.zeros(len(subject_clusters), bool)
    has_several[subject_codes[subject_clusters[subject_codes] != cluster_codes]] = True
    return has_several[subject_codes]
