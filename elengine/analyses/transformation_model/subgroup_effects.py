"""`subgroup_effects`: one coefficient within each level of some columns, with interaction tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from elengine.analyses.transformation_model.prepare import Inputs
from elengine.analyses.transformation_model.present_subgroup_effects import present_subgroup_effects
from elengine.analyses.transformation_model.request import (
    SHARED_FRAILTY,
    TransformationModelAnalysis,
)
from elengine.analyses.transformation_model.result import TransformationModelResult
from elengine.analyses.transformation_model.subgroup_schemas import LevelEffect, SubgroupEffects
from elengine.columns.formulas import parse_formula
from elengine.columns.frame import Frame
from elengine.columns.outcomes import read_right_censored, summarize_outcome
from elengine.columns.rows import Rows
from elengine.columns.shared_levels import SubgroupFrame
from elengine.contract.fields import TimeOutcome
from elengine.contract.problems import Problem
from elengine.contract.results import Test
from elengine.core.arrays import IntArray
from elengine.core.errors import InvalidSpecification, NotEstimable, Refusal, TooLarge
from elengine.core.progress import NULL_PROGRESS, Progress
from elengine.families.kind import Kind
from elengine.families.regression.result import UNAVAILABLE_COEFFICIENT_FIELDS
from elengine.presentation.types import Presentation

MAX_LEVELS, MAX_LISTED_NAMES = 100, 10
# The options that do not affect a coefficient, and so are not run within a level.
OMITTED_OPTIONS = dict.fromkeys(
    (
        *("subgroup_effects", "diagnostics", "goodness_of_fit", "predict", "null"),
        *("proportional_hazards_test", "baseline_constraints"),
    )
) | {"concordance": False}

type ModelKind = Kind[TransformationModelAnalysis, Inputs, TransformationModelResult]
type FitFunction = Callable[[TransformationModelAnalysis, Frame], TransformationModelResult]


def add_subgroup_support(kind: ModelKind) -> ModelKind:
    """Return `kind` with `subgroup_effects` validated, run and presented."""

    def prepare_inputs(spec: TransformationModelAnalysis, frame: Frame) -> Inputs:
        inputs = kind.prepare_inputs(spec, frame)
        _check_request(inputs)
        return inputs

    def run_analysis(inputs: Inputs, progress: Progress) -> TransformationModelResult:
        fit_model = partial(kind.analyze_frame, progress=NULL_PROGRESS)
        return _add_effects(inputs, kind.run_analysis(inputs, progress), fit_model, progress)

    def present_result(
        spec: TransformationModelAnalysis, result: TransformationModelResult
    ) -> Presentation:
        return present_subgroup_effects(kind.present_result(spec, result), result, spec.confidence)

    return replace(
        kind,
        prepare_inputs=prepare_inputs,
        run_analysis=run_analysis,
        present_result=present_result,
    )


def _check_request(inputs: Inputs) -> None:
    """Raise `Refusal` if `subgroup_effects` names no coefficient, or has too many levels."""
    if (request := inputs.spec.subgroup_effects) is None:
        return
    _find_coefficient_name(inputs, request.term)
    frame = _select_used_rows(inputs)
    level_count = sum(len(frame.get_labels(column).levels) for column in set(request.by))
    if level_count > MAX_LEVELS:
        raise TooLarge.from_message(
            f"The columns of subgroup_effects have {level_count:,} levels; the limit is "
            f"{MAX_LEVELS}. Group a measurement into a few categories first.",
            pointer="/subgroup_effects/by",
        )


def _add_effects(
    inputs: Inputs, result: TransformationModelResult, fit_model: FitFunction, progress: Progress
) -> TransformationModelResult:
    """Return `result` with any requested effects, whose levels count in `smallest_group`."""
    if (request := inputs.spec.subgroup_effects) is None:
        return result
    name, frame = _find_coefficient_name(inputs, request.term), _select_used_rows(inputs)
    spec, effects = inputs.spec.model_copy(update=OMITTED_OPTIONS), []
    group_sizes = [result.sample.smallest_group]
    for column in dict.fromkeys(request.by):
        labels, levels = frame.get_labels(column), []
        for code, level in enumerate(labels.levels):
            progress(1.0)
            indices = np.flatnonzero(labels.codes == code)
            fields, group_size = _fit_level(spec, frame.take_subset(indices), name, fit_model)
            weights = inputs.used_rows.weights[indices]
            size = round(weights.sum()) if spec.weights else len(indices)
            levels.append(LevelEffect.model_validate(fields | {"level": level, "size": size}))
            group_sizes.append(group_size)
        is_dependent = _has_shared_clusters(inputs, labels.codes)
        interaction = _run_interaction_test(levels, is_dependent)
        effects.append(SubgroupEffects(column=column, levels=levels, interaction=interaction))
    sample = result.sample.model_copy(update={"smallest_group": min(group_sizes)})
    return result.model_copy(update={"subgroup_effects": effects, "sample": sample})


def _find_coefficient_name(inputs: Inputs, term: str) -> str:
    if term in inputs.coefficient_names:
        return term
    names = {item.name: item.coefficient_names for item in inputs.terms}
    for factor in parse_formula(inputs.spec.covariates).factors:
        if factor.name in names and len(factor.columns) == 1:
            names.setdefault(factor.columns[0], names[factor.name])
    if len(matches := names.get(term, [])) == 1:
        return matches[0]
    choices = "; ".join((matches or inputs.coefficient_names)[:MAX_LISTED_NAMES])
    raise InvalidSpecification.from_message(
        f"The term of subgroup_effects must name one coefficient, such as: {choices}.",
        pointer="/subgroup_effects/term",
    )


def _select_used_rows(inputs: Inputs) -> Frame:
    """Return the model's rows, as a frame whose subsets keep its reference levels."""
    frame, indices = inputs.used_rows.frame, inputs.used_rows.indices
    frame = frame if indices is None else frame.take_subset(indices)
    if isinstance(frame, SubgroupFrame):
        return frame
    return SubgroupFrame(**vars(frame), selection=frame)


def _fit_level(
    spec: TransformationModelAnalysis, frame: Frame, name: str, fit_model: FitFunction
) -> tuple[dict[str, Any], int]:
    """Return the fields of coefficient `name` in `frame`, and the size of its smallest group."""
    try:
        formula = _drop_constant_factors(spec.covariates, frame)
        result = fit_model(spec.model_copy(update={"covariates": formula}), frame)
        for coefficient in result.coefficients:
            if coefficient.name == name:
                fields = dict(coefficient) | {"events": result.sample.events}
                return fields, result.sample.smallest_group
        raise NotEstimable("The term does not vary within this level.")
    except Refusal as refusal:
        fields = UNAVAILABLE_COEFFICIENT_FIELDS | {
            "name": name,
            "error": Problem.from_error(refusal),
        }
    column, event_count = spec.subject_column, None
    if isinstance(spec.outcome, TimeOutcome):
        rows = Rows(frame, spec)
        outcome = read_right_censored(rows, spec.outcome)
        try:
            used_rows = rows.finalize_rows()
            event_count = summarize_outcome(used_rows, outcome.to_sample(used_rows)).events
        except Refusal:  # such as a single cluster, which `error` already reports
            event_count = None
    subject_count = len(frame.get_labels(column).levels) if column else len(frame)
    return fields | {"events": event_count}, subject_count


def _drop_constant_factors(formula: str, frame: Frame) -> str:
    """Return `formula` without the factors that are constant in `frame`, such as the level's."""

    def is_constant(column: str) -> bool:
        if frame.is_numeric(column):
            return bool(np.ptp(frame.get_numbers(column).values) == 0)
        return len(frame.get_labels(column).levels) == 1

    parsed_formula = parse_formula(formula)
    texts = {
        factor.name: f"`{factor.name}`" if factor.name in factor.columns else factor.name
        for factor in parsed_formula.factors
        if not all(map(is_constant, factor.columns))
    }
    if not texts:
        raise NotEstimable("The term does not vary within this level.")
    if len(texts) == len(parsed_formula.factors):
        return formula
    terms = (
        ":".join(texts[name] for name in term if name in texts) for term in parsed_formula.terms
    )
    return " + ".join(dict.fromkeys(filter(None, terms)))


def _has_shared_clusters(inputs: Inputs, level_codes: IntArray) -> bool:
    """Return whether a cluster that the variance accounts for has rows in several levels."""
    clusters = inputs.used_rows.clusters
    is_independent = inputs.covariance == "model_based" and inputs.spec.model != SHARED_FRAILTY
    if clusters is None or is_independent:
        return False
    has_level = level_codes >= 0
    cluster_codes = clusters.codes[has_level]
    pairs = cluster_codes * MAX_LEVELS + level_codes[has_level]
    return len(np.unique(pairs)) > len(np.unique(cluster_codes))


def _run_interaction_test(levels: Sequence[LevelEffect], is_dependent: bool) -> Test:
    """Return Wald's test that the independent, finite estimates of `levels` are equal."""
    pairs = [
        (level.estimate, level.std_error)
        for level in levels
        if level.estimate is not None and level.std_error and level.reason != "infinite"
    ]
    df = max(len(pairs) - 1, 0)
    if df == 0 or is_dependent:
        return Test(statistic=math.nan, df=df, p_value=None)
    estimates, std_errors = np.array(pairs).T
    mean = np.average(estimates, weights=(std_errors.min() / std_errors) ** 2)
    return Test.from_chi_square(float(np.sum(((estimates - mean) / std_errors) ** 2)), df)
