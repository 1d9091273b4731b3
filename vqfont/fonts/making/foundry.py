"""What is learnt from some references to make their glyphs, once for any number of jobs."""

from collections.abc import Sequence
from functools import cached_property

from vqfont.fonts.making.companions import Companions
from vqfont.fonts.making.finishing import Finisher
from vqfont.fonts.outline import Outline
from vqfont.fonts.references.collection import References


class Foundry:
    """Each of its parts waits until it is needed."""

    def __init__(self, references: References) -> None:
        self._references = references

    @cached_property
    def finisher(self) -> Finisher:
        return Finisher(self._references)

    @cached_property
    def companions(self) -> Companions:
        return Companions(self._references)

    def letters(self, chars: Sequence[str]) -> dict[str, Outline]:
        """Those of some letters, marks and symbols that a built-in font has, fitted to the face."""
        return self.companions.outlines(chars, lambda: self.finisher)
