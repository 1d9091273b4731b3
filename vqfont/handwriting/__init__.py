"""A sheet to print and fill in by hand, with the characters that teach the model most."""

from os import PathLike
from pathlib import Path

from vqfont.errors import InputError
from vqfont.fonts.characters import charset, distinct, is_hanzi
from vqfont.fonts.face import built_in_face
from vqfont.fonts.files import atomic, check_output
from vqfont.fonts.sheets.geometry import CELLS
from vqfont.fonts.sheets.printing import MAX_CHARS, is_blank_sheet, sheet_pdf

DEFAULT_COUNT = CELLS


def write_sheet(
    path: str | PathLike, chars: str | None = None, *, count: int | None = None, latin: bool = False, paper: str = "a4"
) -> str:
    """Write a printable PDF, and return the characters on it, without those of the `latin` pages.

    Args:
        chars: the characters to write, or with `count` to choose from. By default, the 3,500 common ones.
        count: how many to choose, by how well they cover the components of `chars`. 48, one page, if neither is given.
        latin: add pages for Latin letters, digits and punctuation.
        paper: "a4" or "letter".
    """
    if Path(path).suffix.lower() != ".pdf":
        raise InputError(f"A sheet is a PDF, so {path} won't do. End it in .pdf.")
    check_output(path)
    if Path(path).exists() and not is_blank_sheet(Path(path)):
        raise InputError(f"{path} exists, and is not a blank sheet: it may be a filled-in one. Choose another output.")
    if chars is None:
        chars, count = charset("common"), DEFAULT_COUNT if count is None else count
    chars = distinct(chars)
    if count is not None:
        if not 0 <= count <= MAX_CHARS:
            raise InputError(f"A sheet can't have {count:,} characters. Choose a count from 0 to {MAX_CHARS:,}.")
        from vqfont.structure import most_useful  # imports torch

        chars = most_useful(count, "".join(char for char in chars if is_hanzi(char) and built_in_face().has(char)))
    pdf = sheet_pdf(chars, latin=latin, paper=paper)
    with atomic(path) as temporary:
        temporary.write_bytes(pdf)
    return chars
