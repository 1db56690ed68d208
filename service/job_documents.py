"""Parsing of JSON job and batch bodies in bounded time and memory.

Parsed JSON takes up to 30 times the memory of its text, and Pydantic builds an error for every
wrong field. So the text is measured before it is parsed, and a batch is parsed one job at a time.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from elengine.core.errors import InvalidSpecification, TooLarge
from service.bodies import parse_json

MAX_NESTING_DEPTH = 32
# Arrays and objects, in a whole request.
MAX_JOB_CONTAINERS, MAX_BATCH_CONTAINERS = 50_000, 1_000_000
# In one job. Its inline cells count as values.
MAX_JOB_VALUES, MAX_JOB_FIELDS = 4_000_000, 50_000
# In one job, apart from its inline cells.
MAX_ANALYSIS_VALUES, MAX_STRING_CHARACTERS, MAX_NAME_CHARACTERS = 200_000, 100_000, 1_000
# Of one refused batch.
MAX_RECORDED_LABELS = 50_000

# The depth of a job in {"jobs": [job]}.
_BATCH_JOB_DEPTH = 3
_SEPARATORS_PER_MATCH = 1_000
_STRING = rb'"(?:[^"\\]++|\\.)*+"'
# A match holds the GIL, so it covers at most this many bytes, or one string.
_MAX_MATCH_BYTES = 2**18
_STRING_PATTERN = re.compile(_STRING)
_NEXT_BRACKET = re.compile(rb'(?:[^\[\]{}"]++|%s)*+([\[\]{}])?' % _STRING)
_LABEL_FIELD = re.compile(rb'"label"\s*+:\s*+(%s)' % _STRING)
_NEXT_SEPARATORS = {
    separator: re.compile(
        rb'(?:(?:[^"%s]++|%s)*+%s){%d}+' % (separator, _STRING, separator, _SEPARATORS_PER_MATCH)
    )
    for separator in (b",", b":")
}
_BLANK_TRANSLATION = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


@dataclass(frozen=True)
class BatchDocument:
    """A batch body. In `envelope`, each job is replaced by a list of its index in `spans`."""

    body: bytes
    envelope: Any
    spans: list[slice]

    def parse_job(self, placeholder: Any, pointer: str) -> Any:
        """Return the job at `pointer`, given its `placeholder` in `envelope`."""
        if not isinstance(placeholder, list):  # a scalar, which validation will reject
            return placeholder
        span = self.spans[placeholder[0]]
        with suppress(InvalidSpecification):
            return _parse_within_limits(self.body[span], pointer)
        # Parse it again in position, so that the syntax error has the body's line and column.
        return parse_json(self.body[: span.start].translate(_BLANK_TRANSLATION) + self.body[span])


def parse_job_body(body: bytes) -> Any:
    """Parse the body of one job. Raise `TooLarge` if it exceeds a limit of this module."""
    for _ in _iter_brackets(body, MAX_JOB_CONTAINERS):
        pass
    return _parse_within_limits(body, "")


def split_batch_body(body: bytes, max_jobs: int) -> BatchDocument:
    """Locate the jobs in a batch's `body` without parsing them, and parse the remainder."""
    spans, start = [], 0
    for end, depth, is_opening in _iter_brackets(body, MAX_BATCH_CONTAINERS):
        if depth == _BATCH_JOB_DEPTH:
            if is_opening:
                start = end - 1
            else:
                spans.append(slice(start, end))
                check_job_count(len(spans), max_jobs)
    placeholders = [b"[%d]" % index for index in range(len(spans))]
    try:
        envelope = _parse_text(_replace_spans(body, spans, placeholders))
    except InvalidSpecification:  # as in `parse_job`
        blanks = [b"[%s]" % body[span][1:-1].translate(_BLANK_TRANSLATION) for span in spans]
        envelope = parse_json(_replace_spans(body, spans, blanks))
    if isinstance(envelope, dict):
        _check_names(envelope, "")
    return BatchDocument(body, envelope, spans)


def find_label_values(body: bytes, is_batch: bool) -> list[str]:
    """Return the `label` of each job in `body`, which may be malformed or exceed a limit."""
    job_depth = _BATCH_JOB_DEPTH if is_batch else 1
    values: list[str] = []
    start, depth = 0, 0

    def read_label(end: int) -> None:
        if depth == job_depth and (match := _LABEL_FIELD.search(body, start, end)):
            with suppress(InvalidSpecification):
                values.append(parse_json(match[1]))

    if b'"label"' not in body:
        return values
    with suppress(InvalidSpecification, TooLarge):
        max_depth = len(body)  # labels may follow a part that is nested too deeply
        for end, bracket_depth, is_opening in _iter_brackets(body, MAX_BATCH_CONTAINERS, max_depth):
            read_label(end)
            start, depth = end, bracket_depth if is_opening else bracket_depth - 1
    read_label(len(body))
    return values[:MAX_RECORDED_LABELS]


def check_job_count(job_count: int, max_jobs: int) -> None:
    if job_count > max_jobs:
        raise TooLarge(f"A batch may hold at most {max_jobs:,} jobs.")


def _iter_brackets(
    body: bytes, max_containers: int, max_depth: int = MAX_NESTING_DEPTH
) -> Iterator[tuple[int, int, bool]]:
    """Yield (end offset, container's depth, is opening) for each bracket outside strings."""
    offset = depth = container_count = 0
    while match := _NEXT_BRACKET.match(body, offset, offset + _MAX_MATCH_BYTES):
        if match.end() == offset and not (match := _STRING_PATTERN.match(body, offset)):
            return  # the end of the body, or an unterminated string
        offset = match.end()
        if not match.lastindex:
            continue
        if body[offset - 1] in b"]}":
            if depth == 0:  # malformed, as the parser will report
                return
            yield offset, depth, False
            depth -= 1
            continue
        depth, container_count = depth + 1, container_count + 1
        if depth > max_depth:
            raise InvalidSpecification.from_message(
                f"The JSON is nested deeper than the limit of {max_depth} levels."
            )
        if container_count > max_containers:
            raise TooLarge(
                f"The request exceeds the limit of {max_containers:,} JSON arrays and objects. "
                'Inline data are columns of plain cells, as in {"time": [5, 8]}.'
            )
        yield offset, depth, True


def _replace_spans(body: bytes, spans: list[slice], replacements: list[bytes]) -> bytes:
    parts, offset = [], 0
    for span, replacement in zip(spans, replacements, strict=True):
        parts += [body[offset : span.start], replacement]
        offset = span.stop
    return b"".join([*parts, body[offset:]])


def _parse_within_limits(text: bytes, pointer: str) -> Any:
    document = _parse_text(text, pointer)
    if isinstance(document, dict):
        _check_names(document, pointer)
        inline_data = document.get("data")
        if isinstance(inline_data, dict):
            _check_names(inline_data, f"{pointer}/data")
        _check_analysis(document.get("analysis"), f"{pointer}/analysis")
    return document


def _parse_text(text: bytes, pointer: str = "") -> Any:
    if _has_more_separators(text, b":", MAX_JOB_FIELDS):
        raise _build_limit_error(pointer, f"{MAX_JOB_FIELDS:,} JSON fields in one job")
    if _has_more_separators(text, b",", MAX_JOB_VALUES):
        limit = f"{MAX_JOB_VALUES:,} JSON values in one job; upload the data as a dataset"
        raise _build_limit_error(pointer, limit)
    return parse_json(text)


def _has_more_separators(text: bytes, separator: bytes, max_count: int) -> bool:
    """Return whether `separator` occurs over `max_count` times outside strings.

    The count is rounded down to a multiple of `_SEPARATORS_PER_MATCH`.
    """
    if text.count(separator) <= max_count:
        return False
    offset = 0
    for _ in range(max_count // _SEPARATORS_PER_MATCH + 1):
        if not (match := _NEXT_SEPARATORS[separator].match(text, offset)):
            return False
        offset = match.end()
    return True


def _check_analysis(analysis: Any, pointer: str) -> None:
    values = [analysis]
    for value in values:  # breadth first: the list grows during the iteration
        if isinstance(value, str) and len(value) > MAX_STRING_CHARACTERS:
            raise _build_limit_error(pointer, f"{MAX_STRING_CHARACTERS:,} characters in a string")
        if isinstance(value, dict | list) and len(values) + len(value) > MAX_ANALYSIS_VALUES:
            raise _build_limit_error(pointer, f"{MAX_ANALYSIS_VALUES:,} values in an analysis")
        if isinstance(value, dict):
            _check_names(value, pointer)
            values += value.values()
        elif isinstance(value, list):
            values += value


def _check_names(fields: dict[str, Any], pointer: str) -> None:
    if max(map(len, fields), default=0) > MAX_NAME_CHARACTERS:
        raise _build_limit_error(pointer, f"{MAX_NAME_CHARACTERS:,} characters in a field's name")


def _build_limit_error(pointer: str, limit: str) -> Exception:
    return TooLarge.from_message(
        f"{pointer or 'The request'} exceeds the limit of {limit}.", pointer=pointer or None
    )
