"""Which character a picture's file name stands for."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from vqfont.fonts.characters import distinct, is_hanzi

_COPY = re.compile(r"([ _-]*([(（]\d+[)）]|copy( \d+)?|的?副本|拷贝|複本|複製|のコピー|コピー|@\dx))+$", re.IGNORECASE)
_CODE = re.compile(r"(?:^|[\W_])(?:u[+_-]?|uni(?:code)?[_-]?|0x|#[ul])([0-9a-f]{4,8})(?![0-9a-z])", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\W_]+")


def name_characters(paths: Sequence[Path]) -> dict[Path, str]:
    """The character that each file is named for, or its folder is. Files that name none are left out."""
    stems = {path: _COPY.sub("", unquote(path.stem)).strip() or path.stem for path in paths}
    named = {path: char for path in paths if (char := character_named(stems[path]))}
    # In 永/1.png and 和/1.png the folders name the characters. Alone, or with 永.png in it, 字/ is just a folder.
    plain = {path.parent for path in paths} - {path.parent for path, char in named.items() if is_hanzi(char)}
    folders = {folder: char for folder in plain if (char := character_named(folder.name)) and is_hanzi(char)}
    if len(folders) > 1:
        named |= {path: folders[path.parent] for path in paths if path.parent in folders}
    # 0041.png is a letter only among other bare codes. Elsewhere it is a serial number.
    if any(is_hanzi(char) and _bare_code(path.stem) for path, char in named.items()):
        bare = (path for path in paths if path not in named and re.fullmatch(r"[0-9a-fA-F]{4}", path.stem))
        named |= {path: char for path in bare if (char := _character(int(path.stem, 16)))}
    return named


def character_named(name: str) -> str | None:
    """The character in 永, U+6C38, uni6C38, 6c38, 27704, 001_永, A_, a_lower or comma, if there is exactly one."""
    if len(visible := distinct(name)) == 1 and len(unicodedata.normalize("NFC", name)) == 1:
        return visible
    wide = [char for char in visible if not char.isascii()]
    if wide:
        return wide[0] if len(wide) == 1 else _lone_hanzi(name)
    if code := _CODE.search(name):
        return _character(int(code[1], 16))
    if char := _bare_code(name):
        return char
    if cased := re.fullmatch(r"([a-z])(?:_|[_-](upper|lower)(?:case)?)|(upper|lower)(?:case)?[_-]([a-z])", name, re.I):
        letter, case = cased[1] or cased[4], cased[2] or cased[3] or "upper"
        return letter.upper() if case.lower() == "upper" else letter.lower()
    # Among other words only a code with a letter in it is safe: IMG_5929 is not 天.
    codes = {_bare_code(word) for word in _SEPARATORS.split(name) if not word.isdigit()} - {None}
    if len(codes) == 1:
        return codes.pop()
    from fontTools.agl import AGL2UV

    return _character(AGL2UV[name]) if name in AGL2UV else None


def _lone_hanzi(name: str) -> str | None:
    """The hanzi that stands as a word of its own, as in 楷体_永."""
    words = [word for word in _SEPARATORS.split(name) if len(word) == 1 and is_hanzi(word)]
    return words[0] if len(words) == 1 else None


def _bare_code(word: str) -> str | None:
    """A hanzi's code with no prefix. Five digits are decimal if that gives a hanzi of the main block."""
    if re.fullmatch(r"\d{5}", word) and 0x4E00 <= int(word) <= 0x9FFF:
        return chr(int(word))
    char = _character(int(word, 16)) if re.fullmatch(r"0*[0-9a-fA-F]{4,5}", word) else None
    return char if char and is_hanzi(char) else None


def _character(code: int) -> str | None:
    return chr(code) if code <= sys.maxunicode and distinct(chr(code)) else None
