"""Checks of SAS transport files, whose reader ignores truncation and further tables."""

import re

from elengine.core.errors import UnreadableFile
from service.uploads.options import format_sheet_hint

RECORD_BYTES = 80
TRUNCATED_FILE_MESSAGE = "The file is cut short: it ends before its last row does. Copy it again."

_MEMBER_PATTERN = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD!{7}")
_OBSERVATIONS_PATTERN = re.compile(rb"HEADER RECORD\*{7}OBS(  |V8)   HEADER RECORD!{7}")
# A member's name follows its two header records and the word SAS.
_NAME_OFFSET = 2 * RECORD_BYTES + 8
_NAME_BYTES_BY_VERSION = {b"ER": 8, b"V8": 32}


def select_member(data: bytes, name: str | None) -> bytes:
    """Return a transport file with only the table `name` of `data`, or with its only table."""
    headers = [item for item in _MEMBER_PATTERN.finditer(data) if item.start() % RECORD_BYTES == 0]
    if headers and len(data) % RECORD_BYTES:
        raise UnreadableFile(TRUNCATED_FILE_MESSAGE)
    if len(headers) < 2:
        return data
    starts, names = [header.start() for header in headers], []
    for header, end in zip(headers, [*starts[1:], len(data)], strict=True):
        name_start = header.start() + _NAME_OFFSET
        name_bytes = data[name_start : name_start + _NAME_BYTES_BY_VERSION[header[1]]]
        names.append(name_bytes.decode("latin-1").strip())
        if name is not None and names[-1].casefold() == name.casefold():
            return data[: starts[0]] + data[header.start() : end]
    raise UnreadableFile(f"The file holds several tables; {format_sheet_hint(names)}.")


def check_last_row(data: bytes, row_bytes: int) -> None:
    """Raise `UnreadableFile` unless only blank padding follows the last whole row of `data`."""
    header = _OBSERVATIONS_PATTERN.search(data)
    if header and row_bytes:
        remainder = (len(data) - header.start() - RECORD_BYTES) % row_bytes
        if remainder >= RECORD_BYTES or data[len(data) - remainder :].strip(b" \0"):
            raise UnreadableFile(TRUNCATED_FILE_MESSAGE)
