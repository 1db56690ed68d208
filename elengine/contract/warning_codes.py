"""The code and meaning of every warning. `make warning-codes` writes them to docs/warnings.md."""

from enum import StrEnum, unique
from typing import Self


@unique
class WarningCode(StrEnum):
    """A stable warning code. Stored results contain these, so a member is never removed."""

    description: str

    def __new__(cls, code: str, description: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.description = code, description
        return member

    BASELINE_CONSTRAINTS_REJECTED = (
        "baseline_constraints_rejected",
        "The data disagree with `baseline_constraints`, so the constrained fit may be biased.",
    )
    BOOTSTRAP_NOT_USED = (
        "bootstrap_not_used",
        "An estimate is infinite, or nearly every resample repeats it, so its interval and test"
        " use the χ² distribution.",
    )
    BOOTSTRAP_UNBOUNDED = (
        "bootstrap_unbounded",
        "So many resamples cannot attain an estimate that the bootstrap sets it no limits.",
    )
    DETECTION_LIMIT = (
        "detection_limit",
        "A mean counts values below the lowest detection limit as that limit.",
    )
    EFRON_NOT_USED = (
        "efron_not_used",
        "Efron's method does not apply to the model, so ties are handled by Breslow's.",
    )
    EMPTY_REGION = (
        "empty_region",
        "The statistic rejects every value near the estimate, so there are no intervals.",
    )
    EXTREME_WEIGHTS = (
        "extreme_weights",
        "Propensity weights cut a group's effective size to under a quarter of its size.",
    )
    FEW_CLUSTERS = (
        "few_clusters",
        "There are fewer than 30 independent clusters, so intervals and p-values are approximate.",
    )
    FEW_EVENTS = (
        "few_events",
        "There are too few events for an estimate, or for the number of parameters, so "
        "intervals are approximate.",
    )
    FEW_PROVIDERS = (
        "few_providers",
        "Fewer than 20 providers expect 3 events, so overdispersion is poorly estimated; with "
        "fewer than 5 it is taken as 0.",
    )
    FEW_SUBJECTS = (
        "few_subjects",
        "There are too few subjects or rows for large-sample intervals and p-values to be "
        "reliable.",
    )
    GAP_IN_FOLLOW_UP = (
        "gap_in_follow_up",
        "For a time nobody is at risk, before others enter.",
    )
    HEAVY_CENSORING = (
        "heavy_censoring",
        "A case-weighted AFT method is used with heavy censoring, so its intervals can be too "
        "narrow.",
    )
    HEAVY_TIES = (
        "heavy_ties",
        "Many events share their times, which biases estimates under Breslow's method towards "
        "zero.",
    )
    INFINITE_COEFFICIENTS = (
        "infinite_coefficients",
        "The outcomes are separated, so some coefficients have no finite estimate.",
    )
    INTERVALS_MISSING = (
        "intervals_missing",
        "Some runs of a simulation gave no interval for a parameter; coverage counts only the "
        "others.",
    )
    ITERATION_CYCLED = (
        "iteration_cycled",
        "An AFT iteration cycled among nearby values, and the estimate is their mean.",
    )
    LARGE_OVERDISPERSION = (
        "large_overdispersion",
        "Providers differ much more than chance and case mix explain: overdispersion is over 0.05.",
    )
    MEAN_RESTRICTED = (
        "mean_restricted",
        "The largest time, or over 30% of rows, are censored, so the mean is restricted to that "
        "time.",
    )
    NEWER_JOB_FAILED = (
        "newer_job_failed",
        "A newer job with the same label failed, so the summary or report may be out of date.",
    )
    NO_STANDARD_ERRORS = (
        "no_standard_errors",
        "Some standard errors of a robust longitudinal fit cannot be estimated.",
    )
    NULL_AT_BOUNDARY = (
        "null_at_boundary",
        "The null value of the model's parameter is on the edge of its range, so p-values are "
        "conservative.",
    )
    PARAMETER_AT_BOUNDARY = (
        "parameter_at_boundary",
        "The model's parameter is estimated on the edge of its range, and is treated as fixed "
        "there.",
    )
    PLUG_IN_WEIGHT = (
        "plug_in_weight",
        "The `plug_in` weight treats the survival curve as known, so intervals and tests do not"
        " have their stated level.",
    )
    PREDICTION_LIMITS_SKIPPED = (
        "prediction_limits_skipped",
        "Too many values are predicted for likelihood-ratio limits, so they have only Wald limits.",
    )
    REDISTRIBUTED_UNDER_COVERS = (
        "redistributed_under_covers",
        "Under censoring, the redistributed AFT equations give intervals that are too narrow.",
    )
    RESIDUAL_IMBALANCE = (
        "residual_imbalance",
        "After weighting, the groups still differ by over 0.1 standard deviations in a covariate.",
    )
    ROWS_FITTED_EXACTLY = (
        "rows_fitted_exactly",
        "The model fits some rows exactly, as when a level has only one, so the empirical "
        "likelihood is undefined.",
    )
    RUNS_FAILED = (
        "runs_failed",
        "An analysis failed in some runs of a simulation; its figures describe only the others.",
    )
    SATURATED_JUMP = (
        "saturated_jump",
        "All who were still at risk had the event at the last time; that jump of the hazard "
        "adds no uncertainty.",
    )
    SHORT_FOLLOW_UP = (
        "short_follow_up",
        "Many subjects outlast follow-up and count as events at its end, which can bias AFT "
        "coefficients.",
    )
    SMALL_RISK_SET = (
        "small_risk_set",
        "An event falls in a small risk set before later entries, and affects every later "
        "estimate.",
    )
    SUBGROUPS_FAILED = (
        "subgroups_failed",
        "Some subgroups have no result; each has its own error.",
    )
    TIED_QUANTILE = (
        "tied_quantile",
        "So many events share one time that both limits of a quantile fall on it.",
    )
    TRUTH_UNKNOWN = (
        "truth_unknown",
        "The design of a simulation does not give a parameter's true value; give it in `truth`.",
    )
    UNEQUAL_HORIZONS = (
        "unequal_horizons",
        "The subgroups of `by` restrict an estimate to different times, so it is not comparable.",
    )
    UNEQUAL_STARTS = (
        "unequal_starts",
        "The groups' earliest entries differ, so their estimates are conditional on different "
        "times.",
    )
    VARIANCE_AT_ZERO = (
        "variance_at_zero",
        "A variance component is estimated as zero.",
    )
    WITHHELD = (
        "withheld",
        "Patient-level output is withheld, because the key lacks the scope `patients`.",
    )


def render_warning_page() -> str:
    """Return the Markdown page that lists every `WarningCode`."""
    lines = [
        "# Warning codes",
        "",
        "<!-- Generated from elengine/contract/warning_codes.py by `make warning-codes`. -->",
        "",
        "Each entry of a result's `warnings` has a stable `code`, and a `message` for the reader. "
        "A later release may add codes.",
        "",
        "| Code | Meaning |",
        "|---|---|",
        *(f"| `{code}` | {code.description} |" for code in sorted(WarningCode)),
    ]
    return "\n".join(lines)
