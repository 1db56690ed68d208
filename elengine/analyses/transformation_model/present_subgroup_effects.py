"""The findings, tables and forest plot of `subgroup_effects`."""

from dataclasses import replace

from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.analyses.transformation_model.subgroup_schemas import LevelEffect, SubgroupEffects
from elengine.families.regression.present import (
    build_coefficients_table,
    build_forest_plot,
    describe_coefficients,
)
from elengine.presentation import formatting
from elengine.presentation.labels import get_column_label
from elengine.presentation.terms import format_term_label
from elengine.presentation.types import Estimate, Presentation, Table, build_records_table

METHOD_SENTENCE = (
    "For each subgroup the model is fitted again within it, without the covariates that are "
    "constant there. Each interaction test is Wald's, and is not adjusted for the number of tests."
)


def present_subgroup_effects(
    presentation: Presentation, result: TransformationModelResult, confidence: float
) -> Presentation:
    """Return `presentation` with any subgroup effects of `result` first."""
    effects = [effect for effect in result.subgroup_effects or [] if effect.levels]
    if not effects:
        return presentation
    name = effects[0].levels[0].name
    overall = next(item for item in result.coefficients if item.name == name)
    forest = build_forest_plot([overall], confidence)
    sample = result.sample
    estimates = [
        replace(forest.estimates[0], label=_format_label("All", sample.size, sample.events))
    ]
    headings = {}
    for effect in effects:
        p_value = formatting.format_p_value(effect.interaction.p_value)
        headings[len(estimates)] = f"{get_column_label(effect.column)} (interaction: {p_value})"
        estimates += [_to_estimate(level, forest.log_scale) for level in effect.levels]
    forest = replace(
        forest,
        title=f"{format_term_label(name, result.reference_levels)}, by subgroup",
        estimates=estimates,
        headings=headings,
        caption=f"{forest.caption} Judge a difference between subgroups by the interaction test, "
        "not by which intervals cross the line.",
    )
    findings = describe_coefficients([overall], result.reference_levels, confidence)
    # Inside an interaction the model's own sentence has a condition, which must stay.
    findings = [finding for finding in findings if finding in presentation.findings]
    findings += [_describe_interaction(effect, confidence) for effect in effects]
    return replace(
        presentation,
        findings=list(dict.fromkeys([*findings, *presentation.findings])),
        tables=[*presentation.tables, *_build_tables(effects)],
        plots=[forest, *presentation.plots],
        method=[*presentation.method, METHOD_SENTENCE],
    )


def _format_label(level: str, size: int, event_count: int | None) -> str:
    return level if event_count is None else f"{level} ({event_count:,} events in {size:,})"


def _to_estimate(level: LevelEffect, is_ratio: bool) -> Estimate:
    label = _format_label(level.level, level.size, level.events)
    if (effect := level.ratio if is_ratio else level) is None:
        return Estimate(label, None, None, None)
    return formatting.to_estimate(label, effect.estimate, effect.interval)


def _describe_interaction(effect: SubgroupEffects, confidence: float) -> str:
    hypothesis = f"the effect is the same at every level of {get_column_label(effect.column)}"
    sentences = [formatting.describe_test(effect.interaction, hypothesis, confidence)]
    if effect.interaction.df and effect.interaction.p_value is None:
        sentences.append("The levels share clusters, so their estimates are not independent.")
    sentences += [
        f"“{level.level}” has no estimate. {level.error.detail}"
        for level in effect.levels
        if level.error
    ]
    return " ".join(sentences)


def _build_tables(effects: list[SubgroupEffects]) -> list[Table]:
    levels = [level for effect in effects for level in effect.levels]
    columns = {
        "column": [effect.column for effect in effects for _ in effect.levels],
        **{key: [getattr(level, key) for level in levels] for key in ("level", "size", "events")},
        **build_coefficients_table(levels).columns,
        "error": [level.error and level.error.code for level in levels],
    }
    rows = [
        {"column": effect.column} | effect.interaction.model_dump(exclude={"denominator_df"})
        for effect in effects
    ]
    return [
        Table("subgroup_effects", "The effect in each subgroup", columns, in_report=False),
        build_records_table("subgroup_interactions", "Tests of interaction", rows),
    ]
