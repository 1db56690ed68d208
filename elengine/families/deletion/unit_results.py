"""The case-deletion results of the kinds that have no likelihood to measure a change by.

Both Cook distances are therefore the same: the change against the sandwich variance.
"""

from elengine.contract.results import InfluentialRow
from elengine.contract.wire import Integers, Number, NumberRows, Numbers, Record
from elengine.families.regression.result import (
    ClusterInfluences,
    InfluentialCluster,
    InfluentialSubject,
    SubjectInfluences,
)

ROW_TABLE_NAMES = ("cases", "most_influential")
SUBJECT_TABLE_NAMES = ("subjects", "most_influential_subjects")
CLUSTER_TABLE_NAMES = ("clusters", "most_influential_clusters")


class DeletionCases(Record):
    """One entry for each row used. With weights, it describes one copy of the row."""

    row: Integers
    id: list[str] | None
    dfbeta: NumberRows
    """The estimates less those without the row, in the order of `parameters`."""
    cook_distance: Numbers
    empirical_cook_distance: Numbers


class DeletionInfluentialRow(InfluentialRow):
    cook_distance: Number
    empirical_cook_distance: Number


class DeletionDiagnostics(Record):
    """Each `estimates_without` is exact, even where `dfbeta` is a one-step approximation."""

    parameters: list[str]
    """The names of the entries of `dfbeta` and `estimates_without`."""
    cases: DeletionCases | None = None
    most_influential: list[DeletionInfluentialRow] | None = None
    subjects: SubjectInfluences | None = None
    most_influential_subjects: list[InfluentialSubject] | None = None
    clusters: ClusterInfluences | None = None
    most_influential_clusters: list[InfluentialCluster] | None = None
