"""Formula parts with no effect, and seeded property tests of the formula parser."""

import random
import re
from contextlib import suppress

import numpy as np
import pytest

from elengine.columns.formulas import parse_formula
from elengine.core.errors import InvalidSpecification, Refusal
from tests.engine.columns.test_formulas import DATA, build_design


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("age + age^2", "I(age^2)"),
        ("log(age)**2", "I(log(age)**2)"),
        ("age * sex * age", "I(x^2)"),
        ("age - bili", "I(a - b)"),
        ("-bili + age", "I(a - b)"),
        ("age - 60", "I(age - 60)"),
        ("age * 1", "inside I()"),
        ("age + age", "twice"),
        ("log(age) + log( age )", "twice"),
        ("age + IL-1", "`IL-1`"),
        ("AGE/BILI", "`age/bili`"),
        ("factor(stage)", "C(column)"),
        ("age:as.factor(stage)", "C(column)"),
        ("age + strata(sex)", 'field "strata"'),
        ("age + cluster(sex)", 'field "cluster"'),
    ],
)
def test_misread_formula_is_refused_with_right_spelling(formula, advice):
    data = DATA.assign(**dict.fromkeys(["IL", "IL-1", "age/bili"], DATA["bili"]))

    with pytest.raises(InvalidSpecification, match=re.escape(advice)):
        build_design(formula, data)


def make_random_formula(rng, depth):
    """Return a formula, and its terms by set algebra on their factors."""
    if depth == 0:
        name = rng.choice(["age", "bili", "arm", "sex", "log(bili)", "C(stage)", "ns(age, df=2)"])
        return name, {frozenset([name])}
    (left, left_terms), (right, right_terms) = (
        make_random_formula(rng, rng.randrange(depth)) for _ in range(2)
    )
    products = {first | second for first in left_terms for second in right_terms}
    squares = {first | second for first in left_terms for second in left_terms}
    return rng.choice(
        [
            *[(f"({left} + {right})", left_terms | right_terms)] * 3,
            (f"({left} - {right})", left_terms - right_terms),
            (f"({left}:{right})", products),
            (f"({left} * {right})", left_terms | right_terms | products),
            (f"({left}^2)", squares),
        ]
    )


def test_random_formula_has_terms_of_set_algebra_or_is_refused():
    rng, accepted_count, messages = random.Random(0), 0, []
    for _ in range(200):
        text, expected_terms = make_random_formula(rng, 3)
        try:
            formula = parse_formula(text)
        except InvalidSpecification as refusal:
            messages.append(refusal.message)
            continue
        assert set(map(frozenset, formula.terms)) == expected_terms, text
        if expected_terms:
            design = build_design(text)
            column_indices = [index for term in design.term_columns.values() for index in term]
            assert column_indices == list(range(1, len(design.names))), text
            accepted_count += 1
    assert accepted_count > 50
    assert all(re.search("no effect|twice|removes a term", message) for message in messages)


def test_mutated_formula_gives_finite_design_or_refusal():
    rng, design_count = random.Random(0), 0
    seeds = ["arm * ns(age, df=3) - 1", "bs(log(bili), 4, degree=2):sex", "(age + arm)^2 + bili"]
    for _ in range(1_500):
        characters = list(rng.choice(seeds))
        for _ in range(rng.randint(1, 2)):
            index = rng.randrange(len(characters))
            characters[index : index + rng.randint(0, 2)] = rng.choice(
                ["", *"0129+-*:/^(),=.` ", "**", "age", "1e999", "-1"]
            )
        text = "".join(characters)
        with suppress(Refusal):
            assert np.isfinite(build_design(text).matrix).all(), text
            design_count += 1
    assert design_count > 30
