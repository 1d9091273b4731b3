"""What a project consists of, as `project.json` holds it. Values never change, so they also serve as keys of caches.

Anything large lies beside that file under an id, and is written once.
"""

import secrets
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from vqfont.fonts.forms import forms_of_charsets

FORMAT = 1
MAX_PREVIEW = 500

type Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
type Char = Annotated[str, Field(min_length=1, max_length=1)]
type Line = Annotated[str, Field(max_length=200)]
type Forms = Literal["cn", "tw", "hk", "jp"]
type Format = Literal["ttf", "otf", "woff2", "woff", "ufo", "svg", "png"]
type Making = Literal["new", "fill", "companion"]
type Work = Literal["build", "tune"]


def new_id() -> str:
    return secrets.token_hex(16)


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Words(Value):
    en: str
    zh: str


class Settings(Value):
    """The page's fields."""

    name: Line = ""
    preview: str = Field(default="春眠不觉晓，处处闻啼鸟。", max_length=MAX_PREVIEW)
    use_tuned: bool = True
    making: Making = "new"
    fill: Id | None = None  # the font to fill, if not the last one
    charset: Literal["", "common", "gb2312", "gbk", "big5", "jisx0208"] = "common"
    more: str = Field(default="", max_length=1_000_000)
    keep_fonts: bool = True
    forms: Forms | Literal[""] = ""
    family: Line = "My Font"
    style: Line = ""
    version: Line = ""
    designer: Line = ""
    format: Format = "ttf"
    paragraph: str = Field(
        default="白日依山尽，黄河入海流。欲穷千里目，更上一层楼。空山新雨后，天气晚来秋。明月松间照，清泉石上流。\n"
        "The quick brown fox, 0123456789.",
        max_length=20_000,
    )


class Source(Value):
    """An uploaded font, or pictures that were uploaded together."""

    id: Id
    kind: Literal["font", "pictures"]
    name: str  # of its first file
    files: int = 1
    face: int = 0
    instance: str | None = None
    faces: tuple[str, ...] = ()  # to choose from
    instances: tuple[str, ...] = ()
    count: int | None = None  # of glyphs, once it has been read
    notes: tuple[Words, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.id} {self.face} {self.instance}"


class Drawing(Value):
    id: Id
    char: Char


class Basis(Value):
    """All that decides the references. Later glyphs lie over earlier ones, and drawings over all sources."""

    sources: tuple[Source, ...]
    drawings: tuple[Drawing, ...]
    dropped: frozenset[tuple[Id, Char]]  # by source or drawing
    forms: Forms | None

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(source.key for source in self.sources)


class Recipe(Value):
    """All that decides what a build makes. A font to fill is the first source."""

    basis: Basis
    model: Id | None
    making: Making
    charset: str
    more: str
    keep_fonts: bool

    @property
    def ids(self) -> set[str | None]:
        return {self.model, *(one.id for one in self.basis.sources), *(one.id for one in self.basis.drawings)}


class Built(Value):
    id: Id
    recipe: Recipe
    forms: Forms | None  # those that it turned out to have
    formats: tuple[str, ...]
    count: int
    missing: str
    coverage: tuple[int, int, int] | None  # of a filled font: wanted, before and after
    terms: Words


class Correction(Drawing):
    """A glyph that lies over the built one: the user's own, or a generated one that they chose."""

    chosen: bool = False
    forms: Forms | None = None  # a chosen one suits only a font with these forms
    keys: frozenset[str] = frozenset()  # and these sources


class Tuned(Value):
    id: Id
    keys: frozenset[str]  # it suits just these sources


class Job(Value):
    id: Id
    work: Work
    recipe: Recipe


class Outcome(Value):
    """How the last job ended."""

    work: Work
    end: Literal["done", "no_gain", "cancelled", "failed"]
    error: Words | None = None


class State(Value):
    format: int = FORMAT
    revision: int = 0
    settings: Settings = Settings()
    sources: tuple[Source, ...] = ()
    drawings: tuple[Drawing, ...] = ()
    dropped: frozenset[tuple[Id, Char]] = frozenset()
    corrections: tuple[Correction, ...] = ()
    tuned: Tuned | None = None
    font: Built | None = None
    job: Job | None = None
    outcome: Outcome | None = None

    @property
    def fonts(self) -> list[Source]:
        return [source for source in self.sources if source.kind == "font" and source.count]

    @property
    def to_fill(self) -> Source | None:
        return max(self.fonts[::-1], key=lambda font: font.id == self.settings.fill, default=None)

    @property
    def basis(self) -> Basis:
        """A font is filled in its own style, so other fonts have no part in that."""
        settings, sources = self.settings, [source for source in self.sources if source.count]
        if settings.making != "new" and self.to_fill:
            sources = [self.to_fill, *(source for source in sources if source.kind != "font")]
        ids = {source.id for source in sources} | {drawing.id for drawing in self.drawings}
        return Basis.model_construct(
            sources=tuple(sources),
            drawings=self.drawings,
            dropped=frozenset(pair for pair in self.dropped if pair[0] in ids),
            forms=settings.forms or forms_of_charsets(filter(None, [settings.charset])),  # type: ignore[arg-type]
        )

    @property
    def recipe(self) -> Recipe:
        basis, settings, tuned = self.basis, self.settings, self.tuned
        model = tuned.id if tuned and settings.use_tuned and tuned.keys == basis.keys else None
        return Recipe(basis=basis, model=model, **settings.model_dump(include={*Recipe.model_fields}))

    @property
    def font_corrections(self) -> tuple[Correction, ...]:
        return self.corrections_for(self.font.recipe.basis, self.font.forms) if self.font else ()

    def corrections_for(self, basis: Basis, forms: str | None) -> tuple[Correction, ...]:
        """Those that suit glyphs of this making, oldest first."""
        keys = basis.keys
        return tuple(one for one in self.corrections if not one.chosen or (one.forms == forms and one.keys <= keys))

    @property
    def ids(self) -> set[str]:
        """The files in use. The last font keeps those that it was made from."""
        held = [*self.sources, *self.drawings, *self.corrections, self.tuned, self.font]
        recipes = [one.recipe for one in (self.font, self.job) if one]
        return set(filter(None, {one.id for one in held if one}.union(*(recipe.ids for recipe in recipes))))  # type: ignore[attr-defined]
