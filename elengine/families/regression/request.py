"""Request fields that the regression kinds share."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from elengine.contract.clustered import ClusteredAnalysis
from elengine.contract.fields import Formula, Seed
from elengine.contract.wire import Request
from elengine.families.deletion.request import SensitivityRequest

NullValues = Annotated[
    dict[str, Annotated[float, Field(ge=-1e70, le=1e70)]], Field(min_length=1, max_length=500)
]
DiagnosticUnit = Literal["cases", "subjects", "clusters"]


class RegressionDiagnosticsRequest(Request):
    """Options for case-deletion influence diagnostics."""

    deletion: Literal["exact", "one_step"] = "exact"
    """`one_step` is faster, but can greatly underestimate an outlier's influence."""
    units: list[DiagnosticUnit] | None = Field(None, min_length=1, max_length=3)
    """What to delete. By default the subjects and clusters that are named, or else the cases."""
    likelihood_distances: bool = False
    """Whether to compute likelihood distances, which take O(n²) time."""
    sensitivity: SensitivityRequest | None = None
    """Search for few units whose deletion changes a conclusion; the largest of `units`."""
    masked_outliers: bool = False
    """Whether to delete the most outlying row repeatedly, to find those that it hides."""


class GoodnessOfFitRequest(Request):
    """Tests of the model's form, by cumulative residuals."""

    resamples: int = Field(1000, ge=1, le=100_000)
    seed: Seed = 0


class RegressionAnalysis(ClusteredAnalysis):
    covariates: Formula
    null: NullValues | None = None
    """Coefficients by name, with the values to test together."""
    diagnostics: RegressionDiagnosticsRequest | None = None
    goodness_of_fit: GoodnessOfFitRequest | None = None

    @property
    def diagnostic_units(self) -> list[DiagnosticUnit]:
        """The distinct `diagnostics.units`, or their default; empty without `diagnostics`."""
        if self.diagnostics is None:
            return []
        columns: dict[DiagnosticUnit, str | None] = {
            "subjects": self.subject,
            "clusters": self.cluster,
        }
        named_units = [unit for unit, column in columns.items() if column]
        return list(dict.fromkeys(self.diagnostics.units or named_units or ["cases"]))

    @model_validator(mode="after")
    def _check_diagnostic_units(self) -> Self:
        units = self.diagnostic_units
        if "subjects" in units and not self.subject:
            raise ValueError('diagnostics.units has "subjects"; name their column as subject')
        if "clusters" in units and not (self.cluster or self.subject):
            raise ValueError('diagnostics.units has "clusters"; name their column as cluster')
        if self.diagnostics and self.diagnostics.likelihood_distances and "cases" not in units:
            raise ValueError('likelihood_distances describe rows; add "cases" to diagnostics.units')
        if self.diagnostics and self.diagnostics.masked_outliers and "cases" not in units:
            raise ValueError('masked_outliers describe rows; add "cases" to diagnostics.units')
        return self
