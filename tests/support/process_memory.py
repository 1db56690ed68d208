"""The memory use of a process on Linux."""

from pathlib import Path


def read_memory_megabytes(field, process_id="self"):
    """Return `field` of the process's status file, such as VmHWM or VmRSS, in MB."""
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6
