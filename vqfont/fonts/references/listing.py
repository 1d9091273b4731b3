"""Which files of a folder may hold glyphs."""

import os
import re
from pathlib import Path

from natsort import natsort_keygen, ns

from vqfont.errors import InputError
from vqfont.fonts.files import EXPORT_NOTICE

MAX_PICTURES = 30_000
PICTURE_SUFFIXES = frozenset(
    (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif")
) | {".apng", ".jp2", ".tga", ".psd", ".pbm", ".pgm", ".ppm", ".pnm"}
UNREAD_SUFFIXES = frozenset((".eps", ".ai", ".jxl", ".dng"))
NAMING = "Name each picture for its character, as 永.png or U+6C38.png"
_NATURAL = natsort_keygen(alg=ns.IGNORECASE)


def list_pictures(folder: Path) -> list[Path]:
    """The pictures and PDFs in `folder` and below, in natural order, without hidden files and our own output."""
    paths: list[Path] = []
    seen = 0
    for root, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_litter(Path(root, name))]
        seen += len(folders) + len(names)
        if seen > 4 * MAX_PICTURES:
            raise InputError(f"{folder} holds over {4 * MAX_PICTURES:,} files. Name a folder with only the glyphs.")
        visible = (Path(root, name) for name in names if not re.search(r"^\.|\.proof\b", name))
        paths += [
            path for path in visible if path.suffix.lower() in PICTURE_SUFFIXES | UNREAD_SUFFIXES | {".pdf", ".svg"}
        ]
    if not paths:
        raise InputError(f"{folder} holds no pictures. {NAMING}, or give a font file itself.")
    exported = {path.with_suffix("") for path in paths if path.suffix.lower() in PICTURE_SUFFIXES}
    read = (p for p in paths if p.suffix.lower() not in UNREAD_SUFFIXES | {".svg"} or p.with_suffix("") not in exported)
    return sorted(read, key=lambda path: (*map(_NATURAL, path.with_suffix("").parts), _NATURAL(path.suffix)))


def _is_litter(folder: Path) -> bool:
    """Whether a folder among the references is hidden, or holds glyphs that vqfont wrote."""
    exported = (folder / EXPORT_NOTICE).is_file() and any(folder.glob("U+*"))
    return exported or folder.name.startswith((".", "__MACOSX", "@eaDir")) or folder.suffix == ".ufo"
