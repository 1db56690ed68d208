"""Warnings that both longitudinal kinds share."""

from elengine.contract.results import AnalysisWarning
from elengine.contract.warning_codes import WarningCode

# The coverage of the default intervals is measured from this many subjects.
MIN_CALIBRATED_SUBJECTS = 10


def build_few_subjects_warnings(subject_count: int, min_subjects: int) -> list[AnalysisWarning]:
    if subject_count >= min_subjects:
        return []
    message = (
        f"With only {subject_count} subject{'s' * (subject_count > 1)}, the intervals may be too "
        "narrow and the p-values too small."
    )
    return [AnalysisWarning(code=WarningCode.FEW_SUBJECTS, message=message)]
