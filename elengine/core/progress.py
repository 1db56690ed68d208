"""Progress reporting, cancellation and parallel mapping for long-running work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

type MapFunction = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def _ignore_progress(fraction: float) -> None:
    """Discard `fraction`; this is the default callback."""


@dataclass(frozen=True)
class Progress:
    """A callable that reports the fraction completed, and raises if the job was cancelled."""

    callback: Callable[[float], None] = _ignore_progress
    map_function: MapFunction = map
    start: float = 0.0
    stop: float = 1.0

    def __call__(self, fraction: float) -> None:
        self.callback(self._to_overall_fraction(fraction))

    def create_stage(self, start: float, stop: float) -> Progress:
        """Return the `Progress` of a stage from the fraction `start` to `stop` of this one."""
        return replace(
            self, start=self._to_overall_fraction(start), stop=self._to_overall_fraction(stop)
        )

    def map[Item, Output](
        self, task: Callable[[Item], Output], items: Sequence[Item]
    ) -> Iterator[Output]:
        """Yield `task(item)` for each of `items`, in order; idle workers may run some of them.

        `task` must be picklable (a `partial` of a module-level function) and depend only on its
        item. Seed any random generator from the item, so that the partitioning cannot change the
        result.
        """
        for completed_count, result in enumerate(self.map_function(task, items), start=1):
            self(completed_count / len(items))
            yield result

    def _to_overall_fraction(self, fraction: float) -> float:
        return self.start + fraction * (self.stop - self.start)


NULL_PROGRESS = Progress()


def split_range(count: int, block_size: int) -> list[range]:
    """Split `range(count)` into consecutive ranges of at most `block_size` elements."""
    return [range(start, min(start + block_size, count)) for start in range(0, count, block_size)]
