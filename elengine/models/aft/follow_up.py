"""Whether follow-up is long enough for the methods that use Kaplan–Meier weights."""

import math

from elengine.models.aft.regression import RegressionData
from elengine.models.aft.tail_corrected_sample import tail_correct_responses

MAX_CENSORED_FRACTION = 0.3
# The limit on the unobserved tail mass times √n, which is proportional to bias / standard error.
MAX_SCALED_TAIL_MASS = 0.25


def is_follow_up_short(data: RegressionData) -> bool:
    """Return whether too many rows are censored, or too much mass lies past follow-up.

    That mass is the Kaplan–Meier mass at the largest time, less the observed fraction of events
    there.
    """
    size = float(data.weights.sum())
    if size - data.event_count > MAX_CENSORED_FRACTION * size:
        return True
    sample = tail_correct_responses(data)
    is_last = data.response[sample.event_rows] == data.response[-1]
    last_rows = sample.event_rows[is_last]
    observed_mass = data.weights[last_rows] @ data.event[last_rows] / size
    tail_mass = sample.masses[is_last].sum() - observed_mass
    return bool(tail_mass * math.sqrt(size) > MAX_SCALED_TAIL_MASS)
