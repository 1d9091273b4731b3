"""One font in the making: what the network must paint, and what becomes of its pictures."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from vqfont.errors import InputError
from vqfont.fonts.characters import BASICS, RADICALS, distinct, is_hanzi, other_cases
from vqfont.fonts.face import Face
from vqfont.fonts.making.foundry import Foundry
from vqfont.fonts.making.glyphs import Glyphs
from vqfont.fonts.making.vertical import vertical_forms
from vqfont.fonts.outline import Outline
from vqfont.fonts.references.collection import References
from vqfont.fonts.references.loading import load_references

_BATCH = 32  # a call to the finisher has a fixed cost of several glyphs


class FontJob:
    """Collects painted glyphs, finishes them, and adds the user's own and the companions.

    Example:
        with FontJob(text, references) as job:
            for chars in batches(job.wanted):
                job.add(chars, network(job.draw_content(chars)))
            glyphs = job.finish()

    Attributes:
        wanted: the hanzi to paint: asked for, in the content font and, unless `redraw_own`, not the user's.
    """

    def __init__(
        self, text: str, references: References, content: Face | None = None, *, redraw_own: bool = False
    ) -> None:
        self._asked = distinct(text)
        if not self._asked:
            raise InputError("No characters were asked for. Give some text, such as 永和九年.")
        self.references = load_references(references, content)
        self.content, self.foundry = self.references.content, Foundry(self.references)
        hanzi = dict.fromkeys(char if self.references.has(char) else RADICALS.get(char, char) for char in self._asked)
        paintable = (char for char in hanzi if is_hanzi(char) and self.content.has(char))
        self.wanted = "".join(char for char in paintable if redraw_own or not self.references.has(char))
        self._held: dict[str, np.ndarray] = {}
        self._painted: dict[str, Outline] = {}
        self._doubtful: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.clear()

    def draw_content(self, chars: Sequence[str]) -> np.ndarray:
        """The content font's pictures of `chars`: uint8 (n, 128, 128), ink = 255."""
        return self.content.draw(chars, self.content.frame)

    def add(self, chars: Sequence[str], inks: np.ndarray, doubtful: Sequence[bool] | np.ndarray | None = None) -> None:
        """Take a batch of uint8 (n, 128, 128) pictures, and which to mark. A later picture replaces an earlier."""
        if len(inks) != len(chars) or (doubtful is not None and len(doubtful) != len(chars)):
            raise ValueError(f"expected one picture and flag for each of {len(chars)} characters, got {len(inks)}")
        for char, flag in zip(chars, [False] * len(chars) if doubtful is None else doubtful):
            self.put(char, Outline(), doubt="marked by its network" if flag else "")
        self._held.update(zip(chars, inks.copy()))
        if len(self._held) >= _BATCH:
            self._finish_held()

    def put(self, char: str, outline: Outline, *, doubt: str = "") -> None:
        """Take a glyph that is finished already, and what seems wrong with it, if anything."""
        self._painted[char], self._doubtful[char] = outline, doubt

    def finish(self) -> Glyphs:
        """Gather the font. A wanted glyph that came blank, or never came, is missing."""
        references, companions = self.references, self.foundry.companions
        drawn = "".join(char for char, glyph in references.glyphs.items() if isinstance(glyph, Outline))
        self._finish_held()
        outlines, lacking = {}, []
        chars = self._asked + "".join(filter(None, map(RADICALS.get, self._asked))) + BASICS + drawn
        for char in dict.fromkeys(chars + other_cases(chars)):
            if char.isspace() and char in references.glyphs:  # some fonts draw a mark in their spaces
                outlines[char] = Outline(advance=references.outline(char).advance)
            elif references.has(char) and char not in self._painted:
                outlines[char] = companions.in_place(char, references.outline(char))
            elif is_hanzi(char):
                outlines |= {char: self._painted[char]} if self._painted.get(char) else {}
            elif char not in RADICALS:
                lacking.append(char)
        own = "".join(
            char
            for char in outlines
            if references.has(char) and char not in references.generated and char not in self._painted
        )
        outlines |= self.foundry.letters(lacking)
        outlines |= {r: outlines[RADICALS[r]] for r in self._asked if RADICALS.get(r) in outlines and r not in outlines}
        outlines |= vertical_forms(outlines, references.frame.y, references.advance) | {"\xa0": outlines[" "]}
        reasons = {char: self._doubtful[char] for char in self._asked if self._doubtful.get(char) and char in outlines}
        generated = "".join(sorted({char for char, outline in outlines.items() if outline} - set(own)))
        donors = tuple(dict.fromkeys([self.content, *filter(None, map(companions.donor, lacking))]))
        return Glyphs(self._asked, outlines, references, own, "".join(reasons), donors, generated, reasons)

    def _finish_held(self) -> None:
        chars, inks = "".join(self._held), list(self._held.values())
        for start in range(0, len(chars), _BATCH):
            batch = slice(start, start + _BATCH)
            self._painted.update(zip(chars[batch], self.foundry.finisher(chars[batch], np.stack(inks[batch]))))
        self._held = {}
