"""Execution of a native reader in a subprocess with a memory limit.

No header shows that a workbook has one cell at an extreme row and column, or one long string
repeated a million times. Its reader would exhaust memory, and a corrupt file can crash it.
"""

import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable

import psutil

from elengine.core.errors import Refusal, TooLarge, UnreadableFile
from service.uploads.options import ReadOptions, UploadLimits
from service.uploads.raw import RawTable

type Reader = Callable[[bytes, ReadOptions, UploadLimits], RawTable]

# The memory budget: a base amount, plus the size as Python objects of each uncompressed byte.
BASE_MEMORY_BYTES = 384 * 2**20
MEMORY_EXPANSION_FACTOR = 12
TIMEOUT_SECONDS = 900

_CORRUPT_FILE_MESSAGE = (
    "The file is damaged, or not in the format that its name or media type says."
)
MEMORY_LIMIT_MESSAGE = (
    "The file unpacks to far more than its size; remove stray cells far from the table, or send "
    "it as CSV or Parquet."
)


def read_in_subprocess(
    reader: Reader, data: bytes, options: ReadOptions, limits: UploadLimits, uncompressed_bytes: int
) -> RawTable:
    """Call `reader` in a subprocess, and return its table or raise its refusal.

    `reader` must be a module-level function, so that it can be pickled.
    """
    task = (
        reader,
        (data, options, limits),
        BASE_MEMORY_BYTES + MEMORY_EXPANSION_FACTOR * uncompressed_bytes,
    )
    environment = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OPENBLAS_NUM_THREADS": "1",
        "ARROW_DEFAULT_MEMORY_POOL": "system",  # other pools reserve gigabytes of address space
    }
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-c", f"import {__name__} as reader; reader.run_child_task()"],
            input=pickle.dumps(task),
            capture_output=True,  # a crash may print cells, which no log may hold
            env=os.environ | environment,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(f"Reading the file passed the limit of {TIMEOUT_SECONDS} seconds.") from None
    if child.returncode:
        is_out_of_memory = b"memory allocation" in child.stderr or b"MemoryError" in child.stderr
        raise (
            TooLarge(MEMORY_LIMIT_MESSAGE)
            if is_out_of_memory
            else UnreadableFile(_CORRUPT_FILE_MESSAGE)
        )
    outcome: RawTable | Refusal = pickle.loads(child.stdout)
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


def run_child_task() -> None:
    """Run the pickled task from standard input, and pickle its outcome to standard output."""
    reader, arguments, memory_budget_bytes = pickle.load(sys.stdin.buffer)
    address_space_limit = psutil.Process().memory_info().vms + memory_budget_bytes
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(
        resource.RLIMIT_AS, (address_space_limit, resource.getrlimit(resource.RLIMIT_AS)[1])
    )
    try:
        outcome = reader(*arguments)
    except Refusal as refusal:
        outcome = refusal
    pickle.dump(outcome, sys.stdout.buffer)
