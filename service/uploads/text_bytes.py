"""Tests on the bytes of Arrow string columns, several times quicker than Arrow's text kernels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from elengine.core.arrays import BoolArray


@dataclass(frozen=True)
class TextBytes:
    """The concatenated cells of one chunk. Cell `i` is `content[offsets[i] : offsets[i + 1]]`."""

    content: NDArray[np.uint8]
    offsets: NDArray[np.int32]

    def match_byte(self, index: int, first: str, last: str | None = None) -> BoolArray:
        """Return a mask of the cells whose byte at `index` is in the range `first` to `last`.

        A negative `index` counts from the cell's end. A cell that is too short does not match.
        """
        starts, ends = self.offsets[:-1], self.offsets[1:]
        positions = (ends if index < 0 else starts) + index
        values = self.content.take(positions, mode="clip")
        is_in_cell = positions >= starts if index < 0 else positions < ends
        if last is None:
            return np.asarray(is_in_cell & (values == ord(first)))
        return np.asarray(is_in_cell & (values >= ord(first)) & (values <= ord(last)))


def iter_text_bytes(cells: pa.ChunkedArray) -> Iterator[TextBytes]:
    """Yield the bytes of each chunk of the `pa.string()` column `cells` that has any."""
    for chunk in cells.chunks:
        if len(chunk) > chunk.null_count:
            _, offset_buffer, content_buffer = chunk.buffers()
            offsets = np.frombuffer(offset_buffer, np.int32, len(chunk) + 1, 4 * chunk.offset)
            start, end = int(offsets[0]), int(offsets[-1])
            if start < end:
                content = np.frombuffer(content_buffer, np.uint8, end - start, start)
                yield TextBytes(content, offsets - start if start else offsets)


def has_any_byte(cells: pa.ChunkedArray, characters: str) -> bool:
    """Return whether `cells` may have one of `characters`, judging by its first UTF-8 byte."""
    return any(
        character.encode()[0] in text.content
        for text in iter_text_bytes(cells)
        for character in characters
    )


def replace_byte(cells: pa.ChunkedArray, old: str, new: str) -> pa.ChunkedArray:
    """Return the `pa.string()` column `cells` with the ASCII character `old` replaced by `new`."""
    chunks = []
    for chunk in cells.chunks:
        validity, offsets, content = chunk.buffers()
        content = pa.py_buffer(bytes(content or b"").replace(old.encode(), new.encode()))
        buffers = [validity, offsets, content]
        chunks.append(pa.Array.from_buffers(cells.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(chunks, cells.type)
