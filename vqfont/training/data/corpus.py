"""From a folder of fonts or pictures to a glyph pack."""

import hashlib
import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi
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
) -> None:
    """Pack the hanzi of a folder's fonts, or of the given faces. Blank glyphs and faces without hanzi are skipped."""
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
    write_pack(out, [(plain, "".join(sorted({char for _, chars in chosen for char in chars}))), *chosen])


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
