"""Request and result schemas of `subgroup_effects`."""

from elengine.contract.disclosure import Aggregate
from elengine.contract.fields import Columns
from elengine.contract.problems import Problem
from elengine.contract.results import Test
from elengine.contract.wire import Record, Request
from elengine.families.regression.result import RegressionCoefficient


class SubgroupEffectsRequest(Request):
    """One coefficient, from the model fitted within each level of some columns."""

    term: str
    """The name of a coefficient, or of a term that has only one."""
    by: Columns
    """Each column is taken alone; they are not crossed."""


class LevelEffect(RegressionCoefficient):
    level: Aggregate[str]
    size: Aggregate[int]
    events: Aggregate[int | None]
    error: Aggregate[Problem | None] = None
    """Why the model cannot be fitted in this level. The coefficient's values are then null."""


class SubgroupEffects(Record):
    column: Aggregate[str]
    levels: Aggregate[list[LevelEffect]]
    interaction: Aggregate[Test]
    """Wald's test that the finite estimates are equal. Its statistic is null if there are fewer
    than two, or if the levels share clusters, which makes the estimates dependent."""
