"""Making an outline of lines and quadratic curves fit to release: no overlaps, no crumbs, points at the extrema."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pathops

from vqfont.fonts.outline import ON, QUADRATIC, Outline

type Point = complex
type Segment = tuple[Point, Point | None, Point]  # from, by way of a control point, to


def joined(outlines: Sequence[Outline], advance: float) -> Outline:
    """All the contours of several outlines."""
    offsets = np.cumsum([0] + [len(outline.tags) for outline in outlines])
    return Outline(
        np.concatenate([outline.points for outline in outlines]),
        np.concatenate([outline.tags for outline in outlines]),
        np.concatenate([outline.ends + offset for outline, offset in zip(outlines, offsets)]).astype(np.int16),
        advance,
    )


def merged(outline: Outline, units_per_em: int, min_area: float = 0.0) -> Outline:
    """The outline on the font's grid, without overlaps and without contours of under `min_area` square ems."""
    for _ in range(3):  # where contours cross is off the grid, and rounding that point can make them cross again
        outline = replace(outline, points=np.rint(outline.points * units_per_em) / np.float32(units_per_em))
        path = _path(_contours(outline, units_per_em))
        before = sorted(round(contour.area) for contour in path.contours)
        with suppress(pathops.PathOpsError):  # an outline that Skia gives up on still fills rightly
            path.simplify(clockwise=True, keep_starting_points=False)
        kept = [contour for contour in path.contours if contour.area >= max(min_area * units_per_em**2, 1)]
        if before == sorted(round(contour.area) for contour in kept):
            break
        outline = _outline(map(_segments, kept), units_per_em, outline.advance)
    return outline


def with_extrema(outline: Outline, units_per_em: int) -> Outline:
    """The same shape, with a point wherever a curve turns back by over half a unit."""

    def split(start: Point, control: Point | None, end: Point) -> Iterator[Segment]:
        for axis in (1, 1j) if control is not None else ():
            assert control is not None
            out, back = ((control - start) / axis).real, ((control - end) / axis).real
            if out * back > 0 and min(out * out, back * back) > 0.5 * abs(out + back):
                at = out / (out + back)
                lead, trail = start + at * (control - start), control + at * (end - control)
                middle = lead + at * (trail - lead)
                yield from (*split(start, lead, middle), *split(middle, trail, end))
                return
        yield start, control, end

    contours = ([half for one in contour for half in split(*one)] for contour in _contours(outline, units_per_em))
    return _outline(contours, units_per_em, outline.advance)


def _contours(outline: Outline, units_per_em: int) -> Iterator[list[Segment]]:
    points, tags, first = (np.round(outline.points * units_per_em, 2) @ (1, 1j)).tolist(), outline.tags.tolist(), 0
    for last in outline.ends.tolist():
        segments: list[Segment] = []
        for at in range(first, last + 1):
            before, after = at - 1 if at > first else last, at + 1 if at < last else first
            here, start, end = points[at], points[before], points[after]
            if tags[at] != ON:
                segments.append(
                    (start if tags[before] else (start + here) / 2, here, end if tags[after] else (here + end) / 2)
                )
            elif tags[after] == ON and here != end:
                segments.append((here, None, end))
        if len(segments) > 1:
            yield segments
        first = last + 1


def _path(contours: Iterable[list[Segment]]) -> pathops.Path:
    path = pathops.Path()
    for contour in contours:
        path.moveTo(contour[0][0].real, contour[0][0].imag)
        for _, control, end in contour:
            if control is None:
                path.lineTo(end.real, end.imag)
            else:
                path.quadTo(control.real, control.imag, end.real, end.imag)
        path.close()
    return path


def _segments(contour: pathops.Path) -> list[Segment]:
    steps = [[complex(*point) for point in points] for _, points in contour if points]
    if steps[-1][-1] != steps[0][0]:
        steps.append(steps[0])
    return [(before[-1], step[0] if len(step) == 2 else None, step[-1]) for before, step in pairwise(steps)]


def _outline(contours: Iterable[list[Segment]], units_per_em: int, advance: float) -> Outline:
    points, tags, ends = [], [], []
    for contour in contours:
        for (_, earlier, _), (start, control, _) in zip([contour[-1], *contour], contour):
            implied = earlier is not None and control is not None and abs(earlier + control - 2 * start) < 0.01
            level = implied and 0 in ((control - earlier).real, (control - earlier).imag)  # type: ignore[operator]
            if level or not implied:
                points.append(start)
                tags.append(ON)
            if control is not None:
                points.append(control)
                tags.append(QUADRATIC)
        ends.append(len(points) - 1)
    ems = (np.array(points, complex) / units_per_em).astype(np.complex64).view(np.float32).reshape(-1, 2)
    return Outline(ems, np.array(tags, np.uint8), np.array(ends, np.int16), advance)
