"""Findings, tables and plots of a `provider_profile` result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from elengine.analyses.provider_profile.present_diagnostics import (
    build_diagnostic_tables,
    describe_diagnostics,
)
from elengine.analyses.provider_profile.request import ProviderProfileAnalysis
from elengine.analyses.provider_profile.result import ProviderProfileResult, ProviderResult
from elengine.families.regression.present import build_coefficients_table, build_forest_plot
from elengine.presentation import formatting
from elengine.presentation.formatting import format_number, format_percent
from elengine.presentation.types import (
    Estimate,
    ForestPlot,
    FunnelLimits,
    FunnelPlot,
    Plot,
    Presentation,
    Table,
    build_records_table,
)

MAX_DESCRIBED_FLAGS = 8
RATIO_LABEL = "Observed / expected events"
INTERVAL_CAVEAT = "An interval allows for chance alone, so it may exclude 1 without a flag."


def list_estimates(spec: ProviderProfileAnalysis, result: ProviderProfileResult) -> list[Estimate]:
    return formatting.list_coefficient_estimates(result.coefficients)


def present_result(spec: ProviderProfileAnalysis, result: ProviderProfileResult) -> Presentation:
    """Return the report of `result`, from which small providers may have been withheld."""
    tested = [provider for provider in result.providers if provider.ratio is not None]
    flagged = sorted(
        (provider for provider in tested if provider.flag != "none"),
        key=lambda provider: (provider.flag, -abs(provider.z_score or 0)),
    )
    findings = list(_describe_findings(spec, result, flagged))
    tables = list(_build_tables(result, flagged))
    if result.diagnostics:
        described_names = [provider.provider for provider in flagged[:MAX_DESCRIBED_FLAGS]]
        findings += describe_diagnostics(result.diagnostics, described_names)
        tables += build_diagnostic_tables(result.diagnostics)
    plots: list[Plot] = []
    if tested:
        plots += [_build_funnel_plot(result, tested), _build_ratio_plot(spec, tested)]
    if result.coefficients:
        forest_plot = build_forest_plot(result.coefficients, spec.confidence)
        plots.append(replace(forest_plot, title="Hazard ratios of the case-mix model"))
    return Presentation(
        title=f"Observed and expected events for each {spec.provider}",
        findings=findings,
        tables=tables,
        plots=plots,
        method=_describe_method(spec, result),
    )


def _to_estimate(provider: ProviderResult) -> Estimate:
    return formatting.to_estimate(provider.provider, provider.ratio, provider.interval)


def _describe_findings(
    spec: ProviderProfileAnalysis, result: ProviderProfileResult, flagged: Sequence[ProviderResult]
) -> Iterator[str]:
    providers = result.providers
    high_count = sum(provider.flag == "high" for provider in flagged)
    is_partial = sum(provider.size for provider in providers) < result.sample.rows_used
    outcome = (
        f"{high_count or 'none'} had more events than expected and "
        f"{len(flagged) - high_count or 'none'} had fewer"
        if flagged
        else "none had more or fewer events than expected"
    )
    allowance = "chance" + " and ordinary variation" * (result.overdispersion > 0)
    yield (
        f"Of {len(providers):,} providers{' shown' * is_partial}, {outcome}, by more than "
        f"{allowance} would explain."
    )
    if is_partial:
        yield "Providers with too few patients to show are withheld."
    for provider in flagged[:MAX_DESCRIBED_FLAGS]:
        yield (
            f"{provider.provider} is flagged {provider.flag}: {provider.observed:,} events in "
            f"{provider.size:,} patients, against {provider.expected:,.1f} expected. The ratio is "
            f"{formatting.format_estimate(_to_estimate(provider), spec.confidence)}."
        )
    if len(flagged) > MAX_DESCRIBED_FLAGS:
        yield f"The tables list {len(flagged) - MAX_DESCRIBED_FLAGS:,} more flagged providers."
    yield from _describe_near_flags(result)
    yield (
        "A flag calls for a review of the records. It is no proof of poor care, or of good care: "
        "unrecorded illness, coding and chance can each cause one. Nor does the lack of a flag "
        "clear a provider, least of all a small one."
    )
    case_mix = (
        f"Expected events allow for each patient's follow-up and for {spec.covariates}."
        if result.coefficients
        else "Expected events allow only for follow-up: there is no adjustment for case mix."
    )
    yield f"Events are counted up to time {spec.horizon:.10g}. {case_mix}"
    if untested_count := sum(provider.ratio is None for provider in providers):
        yield (
            f"There is no ratio for {untested_count:,} of the providers, whose patients were not "
            "under follow-up at the time of any event."
        )


def _describe_near_flags(result: ProviderProfileResult) -> Iterator[str]:
    """Name the unflagged providers that lie outside the funnel's warning limits."""
    level = result.funnel[0].level
    providers = sorted(
        (
            provider
            for provider in result.providers
            if provider.flag == "none" and provider.p_value and provider.p_value <= level
        ),
        key=lambda provider: provider.p_value or 0,
    )
    if not providers:
        return
    names = ", ".join(
        f"{provider.provider} (ratio {format_number(provider.ratio, 3)})"
        for provider in providers[:MAX_DESCRIBED_FLAGS]
    )
    unlisted_count = len(providers) - MAX_DESCRIBED_FLAGS
    yield (
        f"Not flagged, but outside the {format_percent(1 - level)} limits and worth watching: "
        f"{names}{f' and {unlisted_count:,} more' * (unlisted_count > 0)}. About one ordinary "
        f"provider in {1 / level:g} lies there."
    )


def _build_tables(
    result: ProviderProfileResult, flagged: Sequence[ProviderResult]
) -> Iterator[Table]:
    caption = f"The ratio is observed over expected events. {INTERVAL_CAVEAT}"
    if flagged:
        yield build_records_table("flags", "Flagged providers", _build_rows(flagged), caption)
    yield build_records_table("providers", "All providers", _build_rows(result.providers), caption)
    if result.coefficients:
        yield replace(build_coefficients_table(result.coefficients), title="The case-mix model")
    columns = {
        name: np.concatenate(
            [np.broadcast_to(getattr(curve, name), curve.expected.shape) for curve in result.funnel]
        )
        for name in ("level", "expected", "lower", "upper")
    }
    yield Table("funnel", "Funnel limits", columns, in_report=False)


def _build_rows(providers: Sequence[ProviderResult]) -> list[dict[str, object]]:
    return [
        provider.model_dump(include={"provider", "size", "observed", "expected", "ratio"})
        | formatting.build_limit_cells(provider.interval)
        | {"flag": provider.flag}
        | provider.model_dump(include={"z_score", "p_value", "adjusted_p_value", "reason"})
        for provider in providers
    ]


def _build_funnel_plot(
    result: ProviderProfileResult, providers: Sequence[ProviderResult]
) -> FunnelPlot:
    labels = [f"{format_percent(1 - result.funnel[0].level)} limits", "Limits for a flag"]
    return FunnelPlot(
        "Funnel plot",
        "Expected events",
        RATIO_LABEL,
        np.array([provider.expected for provider in providers]),
        np.array([provider.ratio for provider in providers], float),
        [provider.provider for provider in providers],
        np.array([provider.flag != "none" for provider in providers]),
        [
            FunnelLimits(label, curve.expected, curve.lower, curve.upper)
            for label, curve in zip(labels, result.funnel, strict=True)
        ],
        caption="Each point is a provider; at 1 it had just the events expected. About one "
        "ordinary provider in 20 lies outside the dashed limits, so only those outside the solid "
        "limits are flagged.",
    )


def _build_ratio_plot(
    spec: ProviderProfileAnalysis, providers: Sequence[ProviderResult]
) -> ForestPlot:
    estimates = [
        replace(_to_estimate(provider), label=f"{provider.provider} ({provider.flag})")
        if provider.flag != "none"
        else _to_estimate(provider)
        for provider in sorted(providers, key=lambda provider: -(provider.ratio or 0))
    ]
    caption = (
        f"With {format_percent(spec.confidence)} confidence intervals. {INTERVAL_CAVEAT} The order "
        "is no league table: providers whose intervals overlap could well change places."
    )
    return ForestPlot("Ratios in order", RATIO_LABEL, estimates, 1.0, caption=caption)


def _describe_method(spec: ProviderProfileAnalysis, result: ProviderProfileResult) -> list[str]:
    model = (
        "A Cox model stratified by provider gives the effects of case mix, with "
        f"{spec.ties.title()}'s method for ties. With these fixed, Breslow's baseline hazard"
        if result.coefficients
        else "The Nelson–Aalen hazard"
    )
    source = {
        "conservative": "a robust estimate, enlarged to allow for its error",
        "estimate": "a robust estimate, treated as known",
    }.get(str(spec.overdispersion), "as requested")
    overdispersion = format_number(result.overdispersion, 3)
    variation = (
        f"negative binomial with overdispersion {overdispersion} ({source}): this allows the "
        "true ratios of ordinary providers a standard deviation of "
        f"{math.sqrt(result.overdispersion):.2g}"
        if result.overdispersion
        else "Poisson, with no overdispersion"
    )
    return [
        f"{model} of all providers together gives each patient's expected events. Each provider is "
        "compared with that average for its own patients, and not with another provider. Intervals "
        f"are {spec.interval.replace('_', '-')} Poisson intervals.",
        f"The tests take each count as {variation}. Benjamini and Hochberg's procedure, applied to "
        "two-sided mid-p values, aims at a false discovery rate of "
        f"{format_percent(spec.false_discovery_rate)}; here it flags a p-value up to "
        f"{format_number(result.p_value_threshold, 2)}.",
    ]
