"""Exceptions that reject an analysis, each with its cause and a stable error code."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar

MAX_REPORTED_ROWS = 20


@dataclass(frozen=True)
class ErrorDetail:
    """One cause of a `Refusal`. `rows` is 1-based. `message` must not contain a cell value."""

    message: str
    pointer: str | None = None
    column: str | None = None
    rows: list[int] | None = None


class Refusal(Exception):
    """Base class of the errors that explain why a request has no result."""

    code: ClassVar[str]
    status: ClassVar[int] = 422
    # The subject count of the smallest group that the message may describe; None until rows are
    # read.
    smallest_group: int | None = None

    def __init__(self, message: str, error_details: Sequence[ErrorDetail] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.error_details = list(error_details)

    @classmethod
    def from_message(
        cls,
        message: str,
        *,
        pointer: str | None = None,
        column: str | None = None,
        rows: list[int] | None = None,
    ) -> Refusal:
        """Return a refusal with one cause.

        `pointer` is relative to the analysis: `/outcome/time`.
        """
        return cls(message, [ErrorDetail(message, pointer, column, rows)])

    @classmethod
    def from_details(cls, error_details: Sequence[ErrorDetail], advice: str = "") -> Refusal:
        """Return a refusal that reports several `error_details`, and then the sentence `advice`."""
        error_details = error_details[:MAX_REPORTED_ROWS]
        sentences = [*(detail.message for detail in error_details), advice]
        return cls(" ".join(filter(None, sentences)), error_details)

    def replace_text(self, message: str, error_details: Sequence[ErrorDetail]) -> Refusal:
        """Return a refusal of the same type with another `message` and `error_details`."""
        replaced = Exception.__new__(type(self))
        Refusal.__init__(replaced, message, error_details)
        return replaced

    def prefix_pointers(self, prefix: str) -> Refusal:
        """Return a copy with `prefix`, the path in an enclosing document, before each pointer."""
        prefixed = copy(self)
        prefixed.error_details = [
            detail if detail.pointer is None else replace(detail, pointer=prefix + detail.pointer)
            for detail in self.error_details
        ]
        return prefixed


class UnreadableFile(Refusal):
    """The upload cannot be parsed as a table."""

    code = "unreadable_file"


class InvalidSpecification(Refusal):
    """The analysis is malformed, or does not match the table's columns."""

    code = "invalid_specification"


class InvalidData(Refusal):
    """Some rows or columns are invalid for this analysis."""

    code = "invalid_data"


class NotEstimable(Refusal):
    """The data are valid, but do not identify the requested estimate."""

    code = "not_estimable"


class NotConverged(Refusal):
    """`solver` stopped after `iteration_count` iterations without an acceptable solution.

    `cause` is a clause that says why, if it was not the iteration limit. `advice` is a sentence.
    """

    code = "not_converged"

    def __init__(
        self,
        solver: str,
        *,
        iteration_count: int,
        tolerance: float,
        cause: str = "",
        advice: str = "",
    ) -> None:
        message = (
            f"The {solver} did not converge after {iteration_count} "
            f"iteration{'' if iteration_count == 1 else 's'} at tolerance {tolerance:.3g}"
            f"{': ' if cause else ''}{cause}. {advice}"
        )
        super().__init__(message.rstrip())

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, `copy` and `pickle` would call the constructor with only the message.
        return Exception.__new__, (type(self), *self.args), vars(self)


class TooLarge(Refusal):
    """The input exceeds a documented limit."""

    code = "too_large"
    status = 413
