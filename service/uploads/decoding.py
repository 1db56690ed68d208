"""Encoding detection and conversion to UTF-8."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

from elengine.core.errors import UnreadableFile
from service.uploads.code_pages import detect_latin_code_page
from service.uploads.raw import FileContents

_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
LATIN_ENCODINGS = (*_UNICODE_ENCODINGS, "cp1252")
# These are candidates only for whole words of non-ASCII bytes, since a few accents fit them too.
NON_LATIN_ENCODINGS = (
    *_UNICODE_ENCODINGS,
    *("cp1251", "koi8-r", "koi8-u", "cp866", "iso8859-5", "mac-cyrillic"),
    *("cp1253", "iso8859-7", "cp737", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_ASCII_BYTES = bytes(range(128))
# At least three bytes that are not all equal, unlike a row of dashes.
_NON_LATIN_WORD_PATTERN = re.compile(rb"([\x80-\xff])(?!\1\1)[\x80-\xff]{2,}")
# A few accented letters together, in a word such as the Polish "łóżko".
_LATIN_ACCENTS_PATTERN = re.compile(
    rb"(?<=[A-Za-z]{2})[\x80-\xff]{3,4}(?![\x80-\xff])|(?<![\x80-\xff])[\x80-\xff]{3,4}(?=[a-z]{2})"
)
_LETTER_PATTERN = re.compile(rb"[\x81-\x90\xa1-\xaa\xc0-\xff]")
_CONTROL_CHARACTER_PATTERN = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
HEAD_SAMPLE_BYTES = 4_096
# A code page is inferred from the first blocks that have a non-ASCII byte.
BLOCK_BYTES, SAMPLE_BLOCK_COUNT = 2**15, 8


def to_utf8(data: FileContents, declared_encoding: str | None) -> tuple[FileContents, str]:
    """Return `data` as valid UTF-8 without a byte-order mark, and its original encoding."""
    # Binary files and UTF-16 have control characters.
    is_plain_text = not _CONTROL_CHARACTER_PATTERN.search(data, 0, HEAD_SAMPLE_BYTES)
    if not declared_encoding and is_plain_text and _is_utf8(data):
        if data[: len(codecs.BOM_UTF8)] == codecs.BOM_UTF8:
            return _remove_byte_order_marks(data), "utf-8-sig"
        return data, "utf-8"
    encoding = declared_encoding or _detect_encoding(data, is_plain_text)
    try:
        return str(data, encoding).removeprefix("\ufeff").encode(), encoding.lower()
    except LookupError, UnicodeError:
        message = f"The file cannot be read as {encoding}; name its own with the option encoding."
        raise UnreadableFile(message) from None


def _remove_byte_order_marks(data: FileContents) -> bytes:
    """Return `data` without its initial mark, and those that concatenated files start with."""
    mark = codecs.BOM_UTF8
    text = data[len(mark) :].removeprefix(mark)
    has_lead_byte = mark[0] in text  # far quicker than the search of `replace`
    return text.replace(b"\n" + mark, b"\n") if has_lead_byte else text


def _iter_blocks(data: FileContents) -> Iterator[bytes]:
    return (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))


def _is_utf8(data: FileContents) -> bool:
    try:
        for _ in codecs.iterdecode(_iter_blocks(data), "utf-8"):
            pass
    except UnicodeError:
        return False
    return True


def _detect_encoding(data: FileContents, is_plain_text: bool) -> str:
    import chardet  # takes 0.07 s to load its models

    non_ascii_blocks = (block for block in _iter_blocks(data) if not block.isascii())
    sample = b"".join(islice(non_ascii_blocks, SAMPLE_BLOCK_COUNT))
    is_latin = not _has_non_latin_words(sample)
    if is_latin and is_plain_text:
        return detect_latin_code_page(sample)
    encoding = chardet.detect(
        bytes(data),
        max_bytes=len(data) if sample else HEAD_SAMPLE_BYTES,
        include_encodings=LATIN_ENCODINGS if is_latin else NON_LATIN_ENCODINGS,
    )["encoding"]
    if encoding is None:
        raise UnreadableFile(
            "The file is not text. Name its format with the media type, the file name or the "
            "option format; or, if it is text, set the option encoding."
        )
    is_code_page = is_latin and codecs.lookup(encoding).name == "cp1252"
    return detect_latin_code_page(sample) if is_code_page else encoding


def _has_non_latin_words(sample: bytes) -> bool:
    """Return whether most non-ASCII bytes of `sample` form whole words."""
    matches = _NON_LATIN_WORD_PATTERN.finditer(_LATIN_ACCENTS_PATTERN.sub(b" ", sample))
    words = (match[0] for match in matches)
    word_bytes = sum(len(word) for word in words if len(_LETTER_PATTERN.findall(word)) > 1)
    return 2 * word_bytes > len(sample.translate(None, _ASCII_BYTES))
