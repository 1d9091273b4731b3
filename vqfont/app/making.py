"""From a recipe to glyphs: previews, builds, and the built font under its corrections."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from vqfont.app import sources
from vqfont.app.project import Project, worded
from vqfont.app.state import Basis, Built, Correction, Recipe, Settings, State, new_id
from vqfont.errors import InputError, ModelError
from vqfont.fonts import Glyphs, Outline, References, is_hanzi, select_characters
from vqfont.fonts.characters import distinct
from vqfont.fonts.extend import Extension
from vqfont.fonts.face import built_in_face
from vqfont.fonts.making.glyphs import FOLDER_FORMATS, FONT_FORMATS, check_rights
from vqfont.fonts.write.naming import Naming
from vqfont.pipelines import VQFontPipeline
from vqfont.pipelines.style import Style
from vqfont.progress import Progress

_KEPT = "asked", "own", "doubtful", "generated", "reasons"


def generate(pipe: VQFontPipeline, project: Project, recipe: Recipe, text: str, **options: Any) -> Glyphs:
    pipe = model(pipe, project, recipe.model)
    return pipe(text, _style(pipe, project, recipe.basis, ""), **options)


def redraw(pipe: VQFontPipeline, project: Project, recipe: Recipe, char: str, forms: str | None, seed: int) -> Glyphs:
    """Another drawing of a hanzi, even one that the references have."""
    pipe = model(pipe, project, recipe.model)
    basis = recipe.basis.model_copy(update={"forms": forms}) if forms else recipe.basis
    references = sources.references(project, basis)
    if not (is_hanzi(char) and references.content.has(char)):
        raise InputError(
            f"{char} can't be generated. Draw it, or use a picture.", f"无法生成“{char}”。请手写或上传图片。"
        )
    return pipe(char, _style(pipe, project, basis, char * references.has(char)), seed=seed)


def build(pipe: VQFontPipeline, project: Project, recipe: Recipe, settings: Settings, progress: Progress) -> Built:
    """Make the font and store its glyphs. The names are only checked: they are applied when it is written."""
    references, chars = sources.references(project, recipe.basis), _asked(project, recipe)
    formats, coverage = [*FONT_FORMATS, *FOLDER_FORMATS], None
    check_rights(references, Naming.checked(**names(settings)).family)
    filling = extension(project, recipe, settings)
    glyphs = generate(pipe, project, recipe, filling.missing if filling else chars, progress=progress)
    if filling:
        other = {".ttf": {"otf"}, ".otf": {"ttf"}}.get(filling.suffix, FONT_FORMATS)
        formats = [format for format in formats if format not in other]
        had = set(filter(filling.face.has, chars))
        coverage = len(chars), len(had), len(had | {*chars} & glyphs.outlines.keys())
    id, donors = new_id(), [face.path.name for face in glyphs.donors]
    project.write_outlines(id, glyphs.outlines, donors=donors, **{name: getattr(glyphs, name) for name in _KEPT})
    return Built(
        id=id,
        recipe=recipe,
        forms=glyphs.forms,  # type: ignore[arg-type]
        formats=tuple(formats),
        count=len(glyphs.chars),
        missing=glyphs.missing,
        coverage=coverage,
        terms=worded(glyphs.terms, project.folder),
    )


def extension(project: Project, recipe: Recipe, settings: Settings, corrected: str = "") -> Extension | None:
    """The job of filling a font, if that is the recipe. The user's other glyphs replace the font's, as do new ones
    for those that were dropped.
    """
    if recipe.making == "new":
        return None
    if not (fonts := [source for source in recipe.basis.sources if source.kind == "font"]):
        raise InputError(
            "There is no font to fill. Upload one in step 1, or make a new font.",
            "没有可补全的字体。请在第 1 步上传，或改为生成新字体。",
        )
    font, references = fonts[0], sources.references(project, recipe.basis)
    face = next(iter(references.frames))
    dropped = sorted(char for id, char in recipe.basis.dropped if id == font.id)
    covered = [char for char, glyph in references.glyphs.items() if glyph is not face]
    return Extension(
        face.path,
        _asked(project, recipe),
        face=font.face,
        instance=font.instance,
        companion=recipe.making == "companion",
        replace="".join([*covered, *dropped, corrected]),
        **names(settings),
    )


def names(settings: Settings) -> dict[str, Any]:
    optional = settings.model_dump(include={"style", "version", "designer"})
    return {"family": settings.family, **{key: value.strip() or None for key, value in optional.items()}}


def last_font(state: State) -> Built:
    if state.font is None:
        raise InputError("There is no font yet. Build one in step 3.", "还没有字体。请在第 3 步生成。")
    return state.font


@lru_cache(2)
def built(project: Project, font: Built) -> Glyphs:
    """The glyphs as the build left them."""
    references, (outlines, notes) = sources.references(project, font.recipe.basis), project.read_outlines(font.id)
    faces = {face.path.name: face for face in (references.content, built_in_face(serif=True))}
    donors = tuple(faces[name] for name in notes.pop("donors"))
    return Glyphs(outlines=outlines, references=references, donors=donors, **notes)


def corrected(project: Project, glyphs: Glyphs, corrections: Sequence[Correction]) -> Glyphs:
    """`glyphs` under the latest correction of each character, whether or not it was asked for."""
    latest = {one.char: one for one in corrections}
    chosen = {char for char, one in latest.items() if one.chosen}

    def less(chars: str) -> str:
        return "".join(char for char in chars if char not in latest)

    return dataclasses.replace(
        glyphs,
        asked=distinct(glyphs.asked + "".join(latest)),
        outlines=glyphs.outlines | in_em(project, corrections, glyphs.references),
        own=less(glyphs.own) + "".join(char for char in latest if char not in chosen),
        generated=less(glyphs.generated) + "".join(sorted(chosen)),
        doubtful=less(glyphs.doubtful),
    )


def in_em(project: Project, corrections: Sequence[Correction], references: References) -> dict[str, Outline]:
    outlines = {one.char: sources.stored(project, one.id).glyphs[one.char] for one in corrections}
    placed = References(outlines, references.frames, references.content)
    return {char: placed.outline(char) for char in outlines}


@lru_cache(2)
def model(pipe: VQFontPipeline, project: Project, tuned: str | None) -> VQFontPipeline:
    try:
        return VQFontPipeline.from_pretrained(project.path(tuned), device=pipe.device) if tuned else pipe
    except ModelError:
        raise InputError("The tuned model can't be opened. Tune again.", "无法打开微调后的模型。请重新微调。") from None


@lru_cache(2)
def _style(pipe: VQFontPipeline, project: Project, basis: Basis, without: str) -> Style:
    references = sources.references(project, basis)
    return pipe.encode(references.without(without) if without else references, lazy=True)


def _asked(project: Project, recipe: Recipe) -> str:
    """Pictures and drawings are in every font. The glyphs of uploaded fonts are if they are asked for."""
    chars = select_characters(recipe.more, charsets=filter(None, [recipe.charset]))
    if recipe.making != "new":
        return chars
    references = sources.references(project, recipe.basis)
    own = (char for char in references.supplied if recipe.keep_fonts or isinstance(references.glyphs[char], Outline))
    return distinct(chars + "".join(own))
