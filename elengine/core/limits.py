"""Size limits above which the engine rejects a job."""

from dataclasses import dataclass


class ValidationLimitExceededError(Exception):
    """Validation would exceed `Limits.max_checked_cells`. The job itself may be valid."""


@dataclass(frozen=True)
class Limits:
    max_design_columns: int = 200
    max_formula_characters: int = 2_000
    max_subgroups: int = 10_000
    # Set only to validate a job before it is queued: the size of the largest table or matrix.
    max_checked_cells: int | None = None

    def check_cell_count(self, cell_count: int) -> None:
        """Raise `ValidationLimitExceededError` if `cell_count` exceeds `max_checked_cells`."""
        if self.max_checked_cells is not None and cell_count > self.max_checked_cells:
            raise ValidationLimitExceededError
