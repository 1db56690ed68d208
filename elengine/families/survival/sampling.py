"""Subjects, clusters and sampling weights, for the nonparametric survival kinds."""

from dataclasses import dataclass, replace

import numpy as np

from elengine.columns.clusters import sort_subject_rows
from elengine.columns.used_rows import UsedRows
from elengine.contract.fields import TimeOutcome
from elengine.contract.methods import CovarianceMethod, CovarianceName
from elengine.core.arrays import BoolArray, IntArray
from elengine.core.errors import InvalidSpecification, NotEstimable
from elengine.core.risk import RiskTable, build_risk_table
from elengine.core.samples import COMPETING_EVENT, RightCensoredSample, Sampling
from elengine.core.ties import add_tie_tolerance
from elengine.families.survival.request import SurvivalAnalysis
from elengine.inference.hazard_influence import HazardInfluence, SamplingUnits

# Values of the `condition` of `reject_options`. A request may get a sandwich by default.
SANDWICH_CONDITION = "under a sandwich covariance, the default with cluster or sampling_weights"
INTERVAL_CENSORED_CONDITION = "with left- or interval-censored rows"


@dataclass(frozen=True)
class SampleDesign:
    """A sample with its independent units. `units` is None under the model-based variance.

    A subject's consecutive rows are joined, so that splitting a row changes no result.
    `row_indices` gives the used row at which each row of `sample` starts. `subject_codes` is None
    if each row is a subject; otherwise the rows are in order of subject and time.
    """

    sample: RightCensoredSample
    row_indices: IntArray
    subject_codes: IntArray | None
    unit_codes: IntArray
    units: SamplingUnits | None
    covariance_type: CovarianceName

    @property
    def covariance(self) -> CovarianceMethod:
        df = self.units.count - 1 if self.units and self.units.is_corrected else None
        return CovarianceMethod(type=self.covariance_type, df=df)

    def select_rows(self, rows: IntArray) -> SampleDesign:
        """Return the design of one group, whose `rows` are in increasing order."""
        return replace(
            self,
            sample=self.sample.select_rows(rows),
            row_indices=self.row_indices[rows],
            subject_codes=None if self.subject_codes is None else self.subject_codes[rows],
            unit_codes=self.unit_codes[rows],
        )

    def build_table(self) -> tuple[RiskTable, HazardInfluence | None]:
        """Return the risk table, and under a sandwich the units' influence on it.

        Sampling weights are scaled to total Kish's effective number of subjects.
        """
        sample = self.sample
        if self.units is None:
            return build_risk_table(sample), None
        subject_weights = sample.weights.copy()
        if self.subject_codes is not None:
            subject_weights[1:] *= self.subject_codes[1:] != self.subject_codes[:-1]
        if sample.sampling.weight_type == "sampling":
            relative_weights = subject_weights / subject_weights.max()
            scale = relative_weights.sum() / (relative_weights @ subject_weights)
            subject_weights *= scale
            sample = replace(
                sample, sampling=replace(sample.sampling, weights=sample.weights * scale)
            )
        table = build_risk_table(sample)
        influence = HazardInfluence.from_sample(
            sample, table, self.units, self.unit_codes, subject_weights
        )
        if influence.unit_count < 2:
            raise NotEstimable.from_message(
                "The rows form one independent unit; a sandwich variance needs at least 2.",
                pointer="/cluster",
            )
        return table, influence


def build_sample_design(
    spec: SurvivalAnalysis,
    used_rows: UsedRows,
    sample: RightCensoredSample,
    counts_recurrences: bool = False,
    group_codes: IntArray | None = None,
) -> SampleDesign:
    """Return the design of `sample`. Rows are joined only within one of `group_codes`.

    Unless `counts_recurrences`, a subject's follow-up must end at its first event.
    """
    covariance_type = spec.covariance
    if covariance_type is None:
        is_corrected = (
            spec.cluster
            or spec.sampling_weights
            or used_rows.has_recurrent_events(sample.event)
            # The count's likelihood takes survival from death as known.
            or (counts_recurrences and sample.count_events(COMPETING_EVENT))
        )
        covariance_type = "corrected_sandwich" if is_corrected else "model_based"
    row_indices, subject_codes = np.arange(len(used_rows)), None
    if used_rows.subjects is not None and isinstance(spec.outcome, TimeOutcome):
        order = sort_subject_rows(used_rows.subjects.codes, sample.entry)
        sample, subject_codes = sample.select_rows(order), used_rows.subjects.codes[order]
        continues_subject = subject_codes[1:] == subject_codes[:-1]
        _reject_rows_after_end(
            spec, used_rows, sample, order, continues_subject, counts_recurrences
        )
        if group_codes is not None:
            continues_subject &= group_codes[order][1:] == group_codes[order][:-1]
        sample, first_rows = _join_consecutive_rows(sample, continues_subject)
        row_indices, subject_codes = order[first_rows], subject_codes[first_rows]
    sampling, unit_codes = sample.sampling, sample.sampling.cluster_codes
    if unit_codes is None:
        unit_codes, frequencies = np.arange(len(row_indices)), sampling.observation_counts
    else:
        frequencies = np.ones(unit_codes.max() + 1)
    units = None
    if covariance_type == "model_based":
        sample = replace(sample, sampling=Sampling(sampling.weights))
    else:
        units = SamplingUnits(frequencies, covariance_type == "corrected_sandwich")
    return SampleDesign(sample, row_indices, subject_codes, unit_codes, units, covariance_type)


def reject_options(unsupported_options: dict[str, object], condition: str) -> None:
    """Refuse the first field of `unsupported_options` whose value, its description, is truthy."""
    for field, description in unsupported_options.items():
        if description:
            message = f"{description} is not available {condition}; change {field}."
            raise InvalidSpecification.from_message(message, pointer=f"/{field}")


def _reject_rows_after_end(
    spec: SurvivalAnalysis,
    used_rows: UsedRows,
    sorted_sample: RightCensoredSample,
    order: IntArray,
    continues_subject: BoolArray,
    counts_recurrences: bool,
) -> None:
    ends_follow_up = (
        sorted_sample.cause_codes == COMPETING_EVENT if counts_recurrences else sorted_sample.event
    )
    row_mask = np.zeros(len(order), bool)
    row_mask[order[1:][continues_subject & ends_follow_up[:-1]]] = True
    problem = (
        "a competing event, which ends follow-up; remove them"
        if counts_recurrences
        else "an event. For recurrent events use the parameter mean_cumulative_count; for the "
        'time to the first, remove these rows with "where"'
    )
    column = str(spec.subject)
    used_rows.reject_rows(
        row_mask, f"A subject of column '{column}' has rows after {problem}", column
    )


def _join_consecutive_rows(
    sample: RightCensoredSample, continues_subject: BoolArray
) -> tuple[RightCensoredSample, IntArray]:
    """Join each censored row to the next of equal weight that starts as it ends.

    Return the joined sample, and the first of the rows that form each of its rows.
    """
    if sample.entry is None:
        return sample, np.arange(len(sample.time))
    is_joined = (
        continues_subject
        & ~sample.event[:-1]
        & (sample.entry[1:] <= add_tie_tolerance(sample.time[:-1]))
        & (sample.weights[1:] == sample.weights[:-1])
    )
    first_rows = np.flatnonzero(np.append(True, ~is_joined))
    last_rows = np.flatnonzero(np.append(~is_joined, True))
    return replace(sample.select_rows(last_rows), entry=sample.entry[first_rows]), first_rows
