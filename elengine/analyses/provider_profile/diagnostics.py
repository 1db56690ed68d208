"""The patients who decide each flag of a `provider_profile`, checked by full reruns."""

from functools import partial

import numpy as np

from elengine.analyses.provider_profile.fitting import ProfileFit, fit_profile
from elengine.analyses.provider_profile.prepare import Inputs
from elengine.analyses.provider_profile.request import ProviderProfileAnalysis
from elengine.analyses.provider_profile.result import FlagDiagnostics, ProviderDiagnostics
from elengine.core.arrays import IntArray, group_indices_by_code
from elengine.core.errors import NotConverged, NotEstimable
from elengine.core.progress import Progress
from elengine.models.providers.case_mix import ProviderSample
from elengine.models.providers.flags import find_decisive_rows

# Limits on the reruns, and on reruns × rows × (design columns + 1).
MAX_RERUNS, MAX_RERUN_CELLS = 1_000, 2_000_000_000
FIXED_MODEL_NOTE = (
    "The patients who decide a flag were found with the case-mix model, the overdispersion and the "
    "threshold held fixed. A full rerun estimates these again, so at the margin it can need more "
    "patients, fewer, or other ones."
)


def build_diagnostics(inputs: Inputs, fit: ProfileFit, progress: Progress) -> ProviderDiagnostics:
    """Return each flag's decisive rows. Reruns go to the flags that rest on the fewest rows."""
    patients, flagged_indices = inputs.patients, np.flatnonzero(fit.tests.directions).tolist()
    provider_rows = group_indices_by_code(patients.provider_codes)
    events, decisive_rows, deletion_rows = patients.sample.event.astype(float), {}, {}
    for index in flagged_indices:
        rows = provider_rows[index]
        decisive_rows[index], deletion_rows[index] = (
            rows[indices]
            for indices in find_decisive_rows(
                fit.tests, index, events[rows], fit.expected_events[rows]
            )
        )
    max_rerun_count = min(MAX_RERUNS, MAX_RERUN_CELLS // (len(events) + patients.covariates.size))
    reruns = sorted(deletion_rows.items(), key=lambda item: len(item[1]))[:max_rerun_count]
    task = partial(_confirm_deletion, inputs.spec, patients, inputs.coefficient_names)
    confirmations = dict(zip(dict(reruns), progress.map(task, reruns), strict=True))
    row_numbers, ids = inputs.used_rows.get_row_numbers(), inputs.used_rows.get_ids()

    def select_ids(rows: IntArray) -> list[str] | None:
        return ids and [ids[row] for row in rows.tolist()]

    return ProviderDiagnostics(
        note=FIXED_MODEL_NOTE,
        providers=[
            FlagDiagnostics(
                provider=inputs.provider_names[index],
                decisive_rows=row_numbers[decisive_rows[index]],
                decisive_ids=select_ids(decisive_rows[index]),
                deletion_count=len(deletion_rows[index]),
                deletion_rows=row_numbers[deletion_rows[index]],
                deletion_ids=select_ids(deletion_rows[index]),
                confirmed=confirmations.get(index),
            )
            for index in flagged_indices
        ],
    )


@np.errstate(all="ignore")
def _confirm_deletion(
    spec: ProviderProfileAnalysis,
    patients: ProviderSample,
    coefficient_names: list[str],
    deletion: tuple[int, IntArray],
) -> bool | None:
    """Return whether a provider has no flag in a fit without some rows; None if that fit fails.

    `deletion` holds the provider's index and those rows.
    """
    provider_index, rows = deletion
    patients = patients.select_rows(np.delete(np.arange(len(patients.provider_codes)), rows))
    if not patients.sample.event.any():
        return None
    try:
        fit = fit_profile(spec, patients, patients.build_stratified_data(), coefficient_names)
    except NotEstimable, NotConverged:
        return None
    return not fit.tests.directions[provider_index]
