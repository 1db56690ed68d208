"""The time and memory limits of a job."""

import psutil

from elengine.core.errors import Refusal
from worker.errors import LimitExceeded
from worker.settings import Settings

POLL_INTERVAL_SECONDS = 0.05


def measure_memory_bytes(process: psutil.Process) -> int:
    """Return the resident memory of `process`, excluding file-backed pages on Linux.

    A forked process maps each page of a shared library again when it first touches it, which
    raises its resident size but allocates nothing. Only Linux reports these pages, as `shared`.
    """
    memory_info = process.memory_info()
    return memory_info.rss - getattr(memory_info, "shared", 0)


def check_job_limits(settings: Settings, elapsed_seconds: float, used_bytes: int) -> Refusal | None:
    """Return a refusal if the time or memory limit is exceeded, otherwise None."""
    if elapsed_seconds > settings.max_job_seconds:
        return LimitExceeded(
            f"The job ran past the time limit of {settings.max_job_seconds:g} seconds "
            "(ELENGINE_MAX_JOB_SECONDS)."
        )
    if used_bytes > settings.max_job_bytes:
        return LimitExceeded(
            f"The job needed more than the memory limit of {settings.max_job_bytes:,} bytes "
            "(ELENGINE_MAX_JOB_BYTES)."
        )
    return None
