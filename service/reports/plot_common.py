"""The colours, scales and SVG canvas that all plots share.

Positions are fractions of the axes and sizes are pixels, so text keeps its size at any page width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import escape
from numpy.typing import ArrayLike

from elengine.core.arrays import FloatArray
from elengine.presentation.types import ReferenceLine
from service.reports.downsampling import downsample_scatter

TEXT_COLOR, MUTED_COLOR, GRID_COLOR, ALERT_COLOR = "#1d2733", "#5b6877", "#e4e8ed", "#c2410c"
# A colour-blind-safe palette after Okabe and Ito. Dashes distinguish series in greyscale print.
SERIES_COLORS = (
    *("#0b63a5", "#d55e00", "#00876c", "#b0569a"),
    *("#b98200", "#3f9fd6", "#4d4d4d", "#7a4fb5"),
)
DASH_PATTERNS: tuple[tuple[float, ...], ...] = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2))
REFERENCE_DASHES = (3, 2)

# Path coordinates are integers from 0 to this, on both axes.
VIEW_SIZE = 2_000
# A value beyond this magnitude is not drawn, because the axis margins would overflow.
MAX_MAGNITUDE = 1e300
MAX_TICK_INTERVALS, MAX_POINT_LABEL_LENGTH = 6, 20
# A layer of points keeps one for each cell of this grid, and is drawn smaller when dense.
POINT_GRID, DENSE_POINT_COUNT = (170, 80), 400
# In pixels: the narrowest axes on which point labels must fit, and a character's width.
MIN_AXES_WIDTH, CHARACTER_WIDTH = 280, 7


@dataclass(frozen=True)
class LegendEntry:
    """One legend entry. Legends are rendered in HTML, which can wrap long labels."""

    label: str
    color: str
    dashes: Sequence[float] = ()
    is_marker: bool = False
    is_square: bool = False


@dataclass(frozen=True)
class PlotFigure:
    """A plot as escaped `markup`. `note` tells the reader what was omitted from it."""

    markup: str
    legend: Sequence[LegendEntry] = ()
    note: str = ""


@dataclass(frozen=True)
class Scale:
    """An axis from `start` to `stop`, which are base-10 logarithms if `is_log`."""

    start: float
    stop: float
    is_log: bool = False

    @classmethod
    def from_values(cls, *arrays: ArrayLike, is_log: bool = False, margin: float = 0.04) -> Scale:
        """Return the scale that spans the finite values of `arrays`, widened by `margin`."""
        limits = []
        for array in arrays:
            values = np.asarray(array, float)
            values = values[(np.abs(values) <= MAX_MAGNITUDE) & ((values > 0) | (not is_log))]
            limits += [float(values.min()), float(values.max())] if len(values) else []
        limits = [math.log10(limit) for limit in limits] if is_log else limits
        start, stop = min(limits, default=0.0), max(limits, default=1.0)
        if stop - start <= max(1e-12 * abs(start), 1 / MAX_MAGNITUDE):
            padding = 0.05 * abs(start) if abs(start) > 1e-100 else 0.5
        else:
            padding = margin * (stop - start)
        return cls(start - padding, stop + padding, is_log)

    def to_fractions(self, values: ArrayLike) -> FloatArray:
        with np.errstate(all="ignore"):
            array = np.asarray(values, float)
            positions = np.log10(array) if self.is_log else array
            return np.asarray((positions - self.start) / (self.stop - self.start))

    def to_percent(self, value: float) -> str:
        return f"{100 * float(self.to_fractions(value)):.2f}%"

    def compute_ticks(self, min_step: float = 0.0) -> FloatArray:
        """Return round values within the scale. `min_step` applies to a linear scale."""
        span = self.stop - self.start
        if not self.is_log:
            return _compute_round_values(self.start, self.stop, min_step)
        if span < 0.6:
            return _compute_round_values(10**self.start, 10**self.stop, 0.0)
        if span > 2.4:
            return 10 ** _compute_round_values(max(self.start, -300), min(self.stop, 300), 1.0)
        powers = 10.0 ** np.arange(math.floor(self.start), math.ceil(self.stop) + 1)
        ticks = np.outer(powers, (1, 1.5, 2, 3, 5, 7) if span < 1.1 else (1, 2, 5)).ravel()
        return ticks[np.abs(self.to_fractions(ticks) - 0.5) <= 0.5]


class Canvas:
    """Axes of `height` pixels that fill the width of the page, and the layers drawn on them."""

    def __init__(self, x_scale: Scale, y_scale: Scale, height: int) -> None:
        self.x_scale, self.y_scale, self.height = x_scale, y_scale, height
        self._paths: list[str] = []
        self._texts: list[str] = []

    def draw_line(
        self, x: ArrayLike, y: ArrayLike, style: LegendEntry, width: float = 2, opacity: float = 1
    ) -> None:
        """Draw a line through the points, with a gap at each NaN."""
        commands = "".join(f"M{' '.join(run)}" for run in self._format_runs(x, y) if len(run) > 1)
        dashes = " ".join(f"{2 * dash:g}" for dash in style.dashes) or "none"
        self._paths.append(
            f'<path d="{commands}" stroke="{style.color}" stroke-width="{width}" '
            f'stroke-dasharray="{dashes}" opacity="{opacity}"/>'
        )

    def draw_segments(
        self, x: Sequence[ArrayLike], y: Sequence[ArrayLike], color: str, opacity: float = 1
    ) -> None:
        """Draw a segment from each point of (x[0], y[0]) to that of (x[1], y[1])."""
        x_values, y_values = (
            np.column_stack(np.broadcast_arrays(*ends, np.nan)).ravel() for ends in (x, y)
        )
        self.draw_line(x_values, y_values, LegendEntry("", color), 1, opacity)

    def draw_band(self, x: FloatArray, lower: FloatArray, upper: FloatArray, color: str) -> None:
        """Shade between `lower` and `upper`, where both are finite."""
        x = np.where(np.isfinite(lower) & np.isfinite(upper), x, np.nan)
        runs = zip(self._format_runs(x, lower), self._format_runs(x, upper), strict=True)
        commands = "".join(f"M{' '.join(bottom + top[::-1])}z" for bottom, top in runs)
        self._paths.append(f'<path d="{commands}" fill="{color}" opacity="0.15"/>')

    def draw_points(
        self, x: FloatArray, y: FloatArray, color: str, is_square: bool = False, size: float = 6
    ) -> None:
        """Draw the points, downsampled to `POINT_GRID`, as the caps of very short lines."""
        indices = downsample_scatter(x, y, *POINT_GRID)
        points = (point for run in self._format_runs(x[indices], y[indices]) for point in run)
        size = min(size, 4) if len(indices) > DENSE_POINT_COUNT else size
        self._paths.append(
            f'<path d="{"".join(f"M{point}h.1" for point in points)}" stroke="{color}" '
            f'stroke-width="{size}" stroke-linecap="{"square" if is_square else "round"}" '
            'opacity="0.8"/>'
        )

    def draw_reference_line(self, line: ReferenceLine) -> None:
        """Draw `line` as a dashed horizontal, vertical or diagonal line, with its label."""
        style = LegendEntry("", MUTED_COLOR, REFERENCE_DASHES)
        x = np.array([self.x_scale.start, self.x_scale.stop])
        label = truncate_middle(line.label, 36)
        if line.axis == "x":
            self.draw_line([line.value] * 2, [self.y_scale.start, self.y_scale.stop], style, 1)
            is_right = bool(self.x_scale.to_fractions(line.value) < 0.5)
            position = self.x_scale.to_percent(line.value), "10"
            self._texts.append(format_side_text(label, *position, is_right))
        elif line.axis == "y":
            self.draw_line(x, [line.value] * 2, style, 1)
            self._texts.append(format_text(label, "50%", self._to_y_pixels(line.value, -4)))
        else:
            self.draw_line(x, x + line.value, style, 1)

    def label_points(self, points: Sequence[tuple[float, float, str]]) -> int:
        """Label each (x, y, name) that would cover no earlier label; return how many fit."""
        spans: list[tuple[float, float, float]] = []
        for x, y, name in points:
            label = truncate_middle(name, MAX_POINT_LABEL_LENGTH)
            x_pixels = MIN_AXES_WIDTH * float(self.x_scale.to_fractions(x))
            y_pixels, width = float(self._to_y_pixels(y)), CHARACTER_WIDTH * len(label) + 6
            for start, is_right in ((x_pixels, True), (x_pixels - width, False)):
                if 0 <= start <= MIN_AXES_WIDTH - width + 8 and all(
                    abs(y_pixels - span_y) > 12 or start > right or start + width < left
                    for left, right, span_y in spans
                ):
                    position = self.x_scale.to_percent(x), self._to_y_pixels(y, 3)
                    self._texts.append(format_side_text(label, *position, is_right))
                    spans.append((start, start + width, y_pixels))
                    break
        return len(spans)

    def render(
        self,
        x_label: str,
        y_label: str,
        x_ticks: FloatArray | None = None,
        has_y_ticks: bool = True,
        footer: str = "",
    ) -> str:
        """Return the layers with axes. `footer` is markup that is aligned with the x axis."""
        y_ticks = self.y_scale.compute_ticks() if has_y_ticks else np.empty(0)
        y_texts = format_ticks(y_ticks)
        grid = "".join(
            f'<line x2="100%" y1="{y}" y2="{y}" stroke="{GRID_COLOR}"/>'
            + format_side_text(text, "0", self._to_y_pixels(tick, 4), False)
            for tick, text, y in zip(y_ticks, y_texts, map(self._to_y_pixels, y_ticks), strict=True)
        )
        left_margin = max(24, 10 + CHARACTER_WIDTH * max(map(len, y_texts), default=0))
        return (
            f'<p class="axis-label">{escape(truncate_middle(y_label, 200))}</p>'
            f'<div class="axes" style="padding-left:{left_margin}px">'
            f'<svg height="{self.height}">{grid}<svg class="layers" viewBox="0 0 {VIEW_SIZE} '
            f'{VIEW_SIZE}" preserveAspectRatio="none">{"".join(self._paths)}</svg>'
            f"{''.join(self._texts)}</svg>{render_x_axis(self.x_scale, x_label, x_ticks)}"
            f"{footer}</div>"
        )

    def _to_y_pixels(self, value: float, offset: int = 0) -> str:
        return f"{self.height * (1 - float(self.y_scale.to_fractions(value))) + offset:.1f}"

    def _format_runs(self, x: ArrayLike, y: ArrayLike) -> list[list[str]]:
        """Return the path coordinates of each run of consecutive points that are not NaN."""
        fractions = np.array([self.x_scale.to_fractions(x), 1 - self.y_scale.to_fractions(y)])
        indices = np.flatnonzero(~np.isnan(fractions).any(axis=0))
        coordinates = (VIEW_SIZE * fractions[:, indices].clip(-100, 100)).round().astype(int)
        points = list(map("{} {}".format, *coordinates.tolist(), strict=True))
        starts = np.flatnonzero(np.diff(indices, prepend=-2) > 1).tolist()
        stops = [*starts[1:], len(points)]
        return [points[start:stop] for start, stop in zip(starts, stops, strict=False)]


def render_x_axis(scale: Scale, label: str, ticks: FloatArray | None = None) -> str:
    """Return an axis line with its tick labels, and `label` below it."""
    ticks = scale.compute_ticks() if ticks is None else ticks
    texts = format_ticks(ticks)
    stride = 1 + sum(len(text) + 1 for text in texts) * CHARACTER_WIDTH // MIN_AXES_WIDTH
    marks = "".join(
        f'<line x1="{x}" x2="{x}" y2="4" stroke="{MUTED_COLOR}"/>{format_text(text, x, "17")}'
        for x, text in list(zip(map(scale.to_percent, ticks), texts, strict=True))[::stride]
    )
    return (
        f'<svg height="22"><line x2="100%" stroke="{MUTED_COLOR}"/>{marks}</svg>'
        f'<p class="axis-label x">{escape(truncate_middle(label, 200))}</p>'
    )


def format_ticks(ticks: FloatArray) -> list[str]:
    """Format `ticks` with as few digits as represent each of them."""
    return [f"{float(f'{tick:.13g}') + 0.0:,.13g}".replace("-", "−") for tick in ticks.tolist()]


def format_text(text: str, x: str, y: str, color: str = MUTED_COLOR) -> str:
    """Return `text` as an SVG element that is centred on `x`."""
    return f'<text x="{x}" y="{y}" text-anchor="middle" fill="{color}">{escape(text)}</text>'


def format_side_text(text: str, x: str, y: str, is_right: bool) -> str:
    """Return `text` as an SVG element to the right or the left of `x`."""
    alignment = 'dx="6"' if is_right else 'dx="-6" text-anchor="end"'
    return f'<text x="{x}" y="{y}" {alignment} fill="{MUTED_COLOR}">{escape(text)}</text>'


def truncate_middle(text: str, max_length: int) -> str:
    """Return `text` on one line, truncated to `max_length` characters.

    The middle is removed, because similar labels tend to differ at one end.
    """
    if len(text) > max_length:
        tail_length = max_length // 3
        text = f"{text[: max_length - tail_length - 1]}…{text[-tail_length:]}"
    return "".join(character if character.isprintable() else " " for character in text)


def _compute_round_values(start: float, stop: float, min_step: float) -> FloatArray:
    """Return the multiples of a step of 1, 2 or 5 times a power of ten from `start` to `stop`."""
    min_step = max((stop - start) / MAX_TICK_INTERVALS, min_step)
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= min_step)
    return step * np.arange(math.ceil(start / step), math.floor(stop / step) + 1, dtype=float)
