"""A new family name for a modified font, with its notices kept and its Reserved Font Names left alone."""

import re
from pathlib import Path

from fontTools.ttLib import TTFont

from vqfont.errors import InputError
from vqfont.fonts.write.sfnt import family_names

_FAMILY_IDS = (1, 16, 21)
_NAMING_IDS = (*_FAMILY_IDS, 2, 3, 4, 6, 17, 18, 20, 22, 25)
_NOTICE_IDS = (0, 7, 13)
_QUOTED = "[\"“”'‘’「]([^\"“”'‘’」]+)[\"“”'‘’」]"
_RESERVED = re.compile(r"with (?:the )?Reserved Font Names?(?: is| are)?:?\s*(.+?)(?:\.\s|\.?$)", re.I | re.M)
_LINKED = {(False, False): "Regular", (True, False): "Bold", (False, True): "Italic", (True, True): "Bold Italic"}


def check_reserved(font: TTFont, family: str, path: Path) -> None:
    """Refuse a name that would clash with the original once installed, or that the licence reserves."""
    if _folded(family) in {_folded(name) for name in _texts(font, _FAMILY_IDS)}:
        raise InputError(f"{path} is already called {family!r}, and the two would clash. Choose another --family.")
    for clause in _RESERVED.findall("\n".join(_texts(font, _NOTICE_IDS))):
        for name in re.findall(_QUOTED, clause) or re.split(r",| and ", clause):
            if _folded(name) and _folded(name) in _folded(family):
                raise InputError(f"The licence of {path} reserves the name {name.strip()!r}. Choose another --family.")


def rename(font: TTFont, family: str, instance: str | None, notice: str) -> None:
    """Name `font` after `family` in every language and table, and add `notice` to its copyright.

    `instance` is the style name of a font that was variable. Any other font keeps its style.
    """
    table = font["name"]
    style = instance or table.getDebugName(17) or table.getDebugName(2) or "Regular"
    if instance:
        _link_style(font, instance)
    linked = _LINKED[bool(font["head"].macStyle & 1), bool(font["head"].macStyle & 2)]
    # Windows groups at most four styles under name 1, so any other weight becomes a part of that name.
    implied = {"Regular", *linked.split(), *linked.replace("Italic", "Oblique").split()}
    weight = "".join(f" {word}" for word in style.split() if word.title() not in implied)
    plain, regular, families = family_names(family)
    postscript = f"{regular.removesuffix('-Regular')}-{re.sub('[^A-Za-z0-9]', '', style) or 'Regular'}"[:63]
    full = "" if style == "Regular" else f" {style}"

    def spelt(suffix: str) -> dict[str, str]:
        return {language: name + suffix for language, name in families.items()}

    names = {1: spelt(weight), 2: {"en": linked}, 4: spelt(full), 6: {"en": postscript}}
    names[3] = {"en": f"{font['head'].fontRevision:.3f};vqfont;{postscript}"}
    if weight:
        names |= {16: spelt(""), 17: {"en": style}}
    table.names = [record for record in table.names if record.nameID not in _NAMING_IDS]
    for name_id, spellings in names.items():
        table.addMultilingualName(spellings, font, nameID=name_id, mac=False)
    if notice not in (copyright_ := table.getDebugName(0) or ""):
        english_record = table.getName(0, 3, 1, 0x409)
        old = english_record.toUnicode("replace") if english_record else copyright_
        table.setName(f"{old}\n{notice}".strip(), 0, 3, 1, 0x409)
    if "CFF " in font:
        _rename_cff(font, plain, plain + full, postscript)


def _texts(font: TTFont, ids: tuple[int, ...]) -> list[str]:
    return [record.toUnicode("replace") for record in font["name"].names if record.nameID in ids]


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _link_style(font: TTFont, style: str) -> None:
    """Set the bold and italic bits, which an instance would otherwise inherit from the variable font's default."""
    words = set(style.title().split())
    bold = "Bold" in words and not words & {"Semi", "Demi", "Extra", "Ultra"}
    italic = bool(words & {"Italic", "Oblique"} or font["head"].macStyle & 2)
    font["head"].macStyle = font["head"].macStyle & ~0b11 | bold | italic << 1
    if (os2 := font.get("OS/2")) is not None:
        os2.fsSelection = os2.fsSelection & ~0b1100001 | italic | bold << 5 | (not bold and not italic) << 6


def _rename_cff(font: TTFont, family: str, full: str, postscript: str) -> None:
    cff = font["CFF "].cff
    top, cff.fontNames = cff[0], [postscript]
    top.FamilyName, top.FullName = family, full.encode("ascii", "ignore").decode()
    for number, part in enumerate(getattr(top, "FDArray", ())):
        part.FontName = f"{postscript}-{number}"
    for key in ("UniqueID", "XUID", "UIDBase"):  # printers cache glyphs under these
        top.rawDict.pop(key, None)
        vars(top).pop(key, None)
