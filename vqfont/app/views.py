"""What the page is told of a project, as plain values. A glyph is an SVG path in a square of 1,000."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from fontTools.pens.svgPathPen import SVGPathPen

from vqfont.app import making, sources, uploads
from vqfont.app.state import Forms, State, Words
from vqfont.app.studio import Studio
from vqfont.fonts import CONTENT_FRAME, Frame, Glyphs, Outline, charset, is_hanzi
from vqfont.fonts.characters import distinct
from vqfont.fonts.outline import SIZE
from vqfont.fonts.pictures.naming import character_named
from vqfont.structure import choose_references, most_useful

PAGE = 60  # glyphs
OPTIONS = 4  # other drawings, and own glyphs to compare them with

type View = dict[str, Any]


def summary(studio: Studio) -> View:
    """All but glyphs. A stamp changes when that part must be fetched again."""
    state = studio.project.state
    recipe, font, job = state.recipe, state.font, state.job
    used, corrections = {source.id for source in recipe.basis.sources}, state.font_corrections
    return {
        "revision": state.revision,
        "max_file": uploads.MAX_FILE_BYTES,
        "settings": state.settings.model_dump() | {"fill": state.to_fill and state.to_fill.id},
        "sources": [source.model_dump() | {"used": source.id in used} for source in state.sources],
        "drawings": [drawing.id for drawing in state.drawings],
        "tuned": state.tuned and {"suits": state.tuned.keys == recipe.basis.keys},
        "job": job and {"id": job.id, "work": job.work, "progress": studio.progress.get(job.id, 0)},
        "outcome": state.outcome,
        "font": font
        and font.model_dump(exclude={"recipe"})
        | {
            "current": font.recipe == recipe,
            "filled": font.coverage and font.recipe.basis.sources[0].name,
            "set_aside": len({one.char for one in state.corrections} - {one.char for one in corrections}),
        },
        "stamps": {
            "references": str(hash(recipe.basis)),
            "preview": str(hash((recipe.basis, recipe.model, state.corrections))),
            "font": str(hash((font and font.id, corrections))),
        },
    }


def references(studio: Studio, find: str, page: int) -> View:
    """The glyph in use for each character, and the dropped ones in their places. The newest source comes first."""
    basis = studio.project.state.basis
    rows, taken, covered = [], set[str](), Counter[str]()
    for id, part in reversed(list(sources.layers(studio.project, basis))):
        for char in _hanzi_first(part.supplied):
            if char in taken:
                covered[id] += 1
                continue
            rows.append((char, id, part, dropped := (id, char) in basis.dropped))
            if not dropped:
                taken.add(char)
    sought = _sought(find)
    found = [row for row in rows if not sought or row[0] in sought]
    shown, place = _page(found, page)
    return place | {
        "count": len(taken),
        "has_hanzi": any(map(is_hanzi, taken)),
        "covered": covered,
        "to_draw": [char for char in _useful() if char not in taken],
        "glyphs": [
            {"char": char, "layer": id, "dropped": dropped, "path": _path(part.outline(char), part.frame)}
            for char, id, part, dropped in shown
        ],
    }


def review(studio: Studio, find: str, page: int) -> View:
    """Those that the build doubted come first, and keep their places when they are corrected."""
    state = studio.project.state
    built, corrections = making.built(studio.project, making.last_font(state)), state.font_corrections
    glyphs = making.corrected(studio.project, built, corrections)
    shown, place = _page(_sought(find) or distinct(built.doubtful + built.missing + _hanzi_first(glyphs.asked)), page)
    glyphs = _with_originals(state, glyphs, shown)
    marks = (
        dict.fromkeys(glyphs.own, "own")
        | dict.fromkeys(glyphs.doubtful, "doubtful")
        | {one.char: "chosen" if one.chosen else "own" for one in corrections}
    )
    frame = glyphs.references.frame
    return place | {
        "doubtful": len(glyphs.doubtful),
        "glyphs": [
            {"char": char, "mark": marks.get(char, ""), "path": _path(glyphs.outlines[char], frame)}
            if char in glyphs.outlines
            else {"char": char, "mark": "missing", "path": ""}
            for char in shown
        ],
    }


def glyph(studio: Studio, char: str) -> View:
    """One glyph of the font, with the user's own that have most in common with it."""
    state = studio.project.state
    built = making.built(studio.project, making.last_font(state))
    corrections = [one for one in state.font_corrections if one.char == char]
    glyphs, own = _with_originals(state, making.corrected(studio.project, built, corrections), char), built.references
    near = dict.fromkeys(own.chars[row] for row in choose_references(char, own.chars, OPTIONS)[0].tolist())
    english, _, chinese = built.reasons.get(char, "").rpartition(" ")
    return {
        "char": char,
        "path": _path(glyphs.outlines.get(char, Outline()), own.frame),
        "doubt": Words(en=english, zh=chinese) if char in glyphs.doubtful else None,
        "undo": corrections[-1].id if corrections else None,
        "own": [{"char": one, "path": _path(own.outline(one), own.frame)} for one in near],
    }


def options(studio: Studio, char: str, forms: Forms | None, batch: int) -> list[View]:
    """Other drawings of `char`, each with the seed that makes it again."""
    recipe, seeds = making.last_font(studio.project.state).recipe, range(batch * OPTIONS + 1, (batch + 1) * OPTIONS + 1)
    made = ((seed, making.redraw(studio.pipe, studio.project, recipe, char, forms, seed)) for seed in seeds)
    return [
        {
            "seed": seed,
            "doubtful": char in glyphs.doubtful,
            "path": _path(glyphs.outlines[char], glyphs.references.frame),
        }
        for seed, glyphs in made
        if char in glyphs.outlines
    ]


def _with_originals(state: State, glyphs: Glyphs, chars: Sequence[str]) -> Glyphs:
    """A filled font also has its old glyphs, which no build stores."""
    references, filled = glyphs.references, making.last_font(state).recipe.making == "fill"
    old = {char: references.outline(char) for char in chars if filled and references.has(char)}
    own = "".join(old.keys() - glyphs.outlines.keys() - references.generated)
    return dataclasses.replace(glyphs, outlines=old | glyphs.outlines, own=glyphs.own + own)


def _hanzi_first(chars: str) -> str:
    return "".join(sorted(chars, key=lambda char: not is_hanzi(char)))


def _sought(find: str) -> str:
    """The characters of a search: as they are, or one by its code."""
    return (find.isascii() and character_named(find.strip())) or distinct(find)


def _page[Row](rows: Sequence[Row], page: int) -> tuple[Sequence[Row], View]:
    pages = max(1, -(-len(rows) // PAGE))
    page = min(max(page, 0), pages - 1)
    return rows[page * PAGE : (page + 1) * PAGE], {"page": page, "pages": pages}


def _path(outline: Outline, frame: Frame) -> str:
    placed, pen = outline.reframed(frame, CONTENT_FRAME), SVGPathPen(None, lambda number: f"{number:g}")
    if placed.advance < 0.7:  # a letter, which is shown in the middle
        placed = placed.transformed(shift=((1 - placed.advance) / 2, 0))
    placed.reframed(CONTENT_FRAME, Frame(SIZE, 0.5, -0.5)).transformed((1, -1)).draw(pen, 1000)
    return pen.getCommands()


@cache
def _useful() -> str:
    return most_useful(480, charset("common"))
