"""The estimates that both longitudinal models give for linear combinations of coefficients."""

from dataclasses import dataclass

from elengine.core.arrays import FloatArray


@dataclass(frozen=True)
class ContrastEstimates:
    """One entry for each contrast. `df` is that of its t distribution; infinite for the normal."""

    values: FloatArray
    std_errors: FloatArray
    df: FloatArray

    def __getitem__(self, selection: slice) -> ContrastEstimates:
        return ContrastEstimates(
            self.values[selection], self.std_errors[selection], self.df[selection]
        )
