"""Suggested spellings for the names that other statistical packages use."""

import re

_SPELLINGS = {
    ("cox", "coxph", "coxmodel", "coxregression", "phreg", "stcox", "proportionalhazards"): (
        '"kind": "transformation_model", whose default "model" is "cox"'
    ),
    ("kaplanmeier", "km", "survfit", "lifetest"): '"kind": "survival_curve"',
    ("logrank", "logranktest", "survdiff"): (
        '"kind": "comparison" with "parameter": {"type": "log_rank"}'
    ),
    ("glm", "gee", "logistic", "logisticregression", "poisson", "linear", "linearregression"): (
        '"kind": "estimating_equations" with a "family"'
    ),
    ("aft", "survreg"): '"kind": "aft_model"',
    ("lmm", "lmer", "mixed", "mixedmodel"): '"kind": "longitudinal_model"',
    ("rmst", "restrictedmean", "restrictedmeansurvival", "restrictedmeansurvivaltime"): (
        'the parameter {"type": "restricted_mean", "horizon": …} '
        'of the kind "functional" or "comparison"'
    ),
    ("median", "mediansurvival", "mediansurvivaltime", "percentile"): (
        'the parameter {"type": "quantile", "probability": 0.5} '
        'of the kind "functional" or "comparison"'
    ),
}


def suggest_spelling(name: object) -> str:
    """Return a sentence, after a space, on how to request the kind or parameter `name`, or ""."""
    key = re.sub(r"[\W_]", "", name[:100]).casefold() if isinstance(name, str) else ""
    return next((f" Use {spelling}." for keys, spelling in _SPELLINGS.items() if key in keys), "")
