"""Sentences on what a report takes a row, and an independent unit, to be."""

from elengine.contract.clustered import ClusteredAnalysis
from elengine.contract.fields import Analysis, BoundsOutcome
from elengine.contract.results import Sample


def describe_sampling(analysis: Analysis, sample: Sample) -> list[str]:
    """Return the findings that state the independent unit and any sampling weights."""
    sentences = []
    clustered = analysis if isinstance(analysis, ClusteredAnalysis) else None
    if clustered and (unit_column := clustered.cluster or clustered.subject):
        unit_name = "cluster" if clustered.cluster else "subject"
        suffix = "" if sample.clusters is None else f", of which there are {sample.clusters:,}"
        sentences.append(
            f"The independent unit is the {unit_name} in the column “{unit_column}”{suffix}."
        )
    elif analysis.id is None and analysis.subject_column is None:
        row_phrase = "row" if analysis.weights is None else "observation that a row counts"
        advice = (
            " If patients have several rows, name their column as “subject”."
            if "subject" in type(analysis).model_fields
            and not isinstance(getattr(analysis, "outcome", None), BoundsOutcome)
            else ""
        )
        sentences.append(f"Each {row_phrase} is taken to be a different patient.{advice}")
    if clustered and clustered.sampling_weights:
        sentences.append(
            f"Estimates use the sampling weights in the column “{clustered.sampling_weights}”; "
            "counts are unweighted."
        )
    return sentences
