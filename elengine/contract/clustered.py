"""The request fields of the kinds that take subjects, clusters and sampling weights."""

from typing import Self, override

from pydantic import model_validator

from elengine.contract.fields import Analysis, Column

SAMPLING_FIELDS = ("subject", "cluster", "sampling_weights")


class ClusteredAnalysis(Analysis):
    """An analysis whose rows need not be independent, or equally likely to be sampled."""

    subject: Column | None = None
    """The patient id column, where a patient has several rows. Each covers (entry, time], and they
    must not overlap."""
    cluster: Column | None = None
    """The column of independent units, such as hospitals. By default the subject, else the row."""
    sampling_weights: Column | None = None
    """Positive weights, such as inverse probabilities of selection. Only their ratios matter."""

    @property
    @override
    def subject_column(self) -> str | None:
        return self.subject

    @property
    def sampling_fields(self) -> list[str]:
        """The names of the `SAMPLING_FIELDS` that are set."""
        return [name for name in SAMPLING_FIELDS if getattr(self, name) is not None]

    @model_validator(mode="after")
    def _check_frequency_weights(self) -> Self:
        for name in ("subject", "sampling_weights"):
            if self.weights is not None and name in self.sampling_fields:
                raise ValueError(
                    f"weights counts identical independent rows, so it cannot be used with {name}; "
                    "remove one of them"
                )
        return self
