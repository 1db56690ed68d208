"""A small, valid example of a simulation request."""

from elengine.families.kind import Example

SIMULATION_EXAMPLE = Example(
    summary="Does the interval for a restricted mean cover, with 40 patients and 30% censored?",
    data={},
    analysis={
        "kind": "simulation",
        "design": {
            "type": "survival",
            "size": 40,
            "event": {"distribution": "weibull", "shape": 1.5, "scale": 12},
            "censoring": {"distribution": "uniform", "min": 0, "max": 1},
            "censored_proportion": 0.3,
        },
        "analyses": [
            {
                "kind": "functional",
                "outcome": {"time": "time", "event": "event"},
                "parameters": [{"type": "restricted_mean", "horizon": 12}],
            }
        ],
        "runs": 50,
    },
)
