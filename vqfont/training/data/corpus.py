"""From a folder of fonts or pictures to a glyph pack."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
from vqfont.fonts.face import content_face
from vqfont.fonts.forms import followed_forms
from vqfont.training.data.pack import write_pack
from vqfont.training.data.pictures import Drawable, open_content, open_styles, style_files
from vqfont.training.data.sampling import Sampling
from vqfont.training.data.splits import REFERENCE, SEEN, UNSEEN

MIN_GLYPHS = 4
logger = logging.getLogger(__name__)


def pack_fonts(
    fonts: Path | Sequence[Drawable],
    out: Path,
    *,
    content: str = Sampling.content,
    exclude: str = Sampling.exclude,
    glyphs_per_face: int = Sampling.glyphs_per_face,
    regional: bool = False,
) -> None:
    """Pack the hanzi of a folder's fonts, or of the given faces. Blank glyphs and faces without hanzi are skipped.

    If `regional`, a face that follows another region than the mainland also gets the built-in content font of that one.
    """
    if isinstance(fonts, Path):
        fonts = open_styles(fonts)
    plain = open_content(content)
    order = [char for char in _by_priority(plain.chars) if char not in exclude and plain.has(char)]
    chosen = []
    for face in fonts:
        if len(chars := "".join(islice(filter(face.has, order), glyphs_per_face))) >= MIN_GLYPHS:
            chosen.append((face, chars))
        else:
            logger.warning("Skipping %s, which has under %d Chinese glyphs.", face.path, MIN_GLYPHS)
    if not chosen:
        raise InputError(
            f"None of the fonts has {MIN_GLYPHS} Chinese glyphs. Add fonts that cover Chinese or Japanese."
        )
    faces, contents = [(plain, _all_of(chosen)), *chosen], [0] * (1 + len(chosen))
    forms = [followed_forms(face.chars, partial(face.draw, frame=face.frame)) for face, _ in chosen] if regional else []
    for region in sorted(set(filter(None, forms)) - {"cn"}):
        numbers = [1 + number for number, own in enumerate(forms) if own == region]
        contents = [len(faces) if number in numbers else own for number, own in enumerate(contents)] + [0]
        faces.append((content_face(forms=region), _all_of([faces[number] for number in numbers])))
    write_pack(out, faces, contents if regional else ())


def _all_of(faces: Sequence[tuple[Drawable, str]]) -> str:
    return "".join(sorted({char for _, chars in faces for char in chars}))


def cached_pack(fonts: Path, cache: Path, *, content: str, exclude: str, glyphs_per_face: int) -> Path:
    """The pack of a folder of fonts, made only if `cache` has none of these very files and options."""
    digest = hashlib.sha256(f"{exclude} {glyphs_per_face}".encode())
    for path in (*style_files(fonts), *([open_content(content).path] if content else ())):
        for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
            digest.update(file.name.encode() * path.is_dir() + file.read_bytes())
    pack = cache / f"glyphs-{digest.hexdigest()[:12]}.pack"
    if not pack.exists():
        pack_fonts(fonts, pack, content=content, exclude=exclude, glyphs_per_face=glyphs_per_face)
    return pack


def _by_priority(chars: str) -> list[str]:
    """The hanzi in a fixed random order that favours common ones, and then those of the national character sets."""
    hanzi, common = list(filter(is_hanzi, chars)), set(REFERENCE + SEEN + UNSEEN)
    national = [any(char.encode(codec, "ignore") for codec in ("gb2312", "shift_jis")) for char in hanzi]
    weights = np.where([char in common for char in hanzi], 16, np.where(national, 1, 0.02))
    return [hanzi[i] for i in np.argsort(np.random.default_rng(0).exponential(1 / weights))]
