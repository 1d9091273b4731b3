"""New names for a modified font, with its notices kept."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fontTools.ttLib import TTFont

from vqfont.errors import InputError
from vqfont.fonts.face import Face
from vqfont.fonts.write.naming import Naming, check_reserved, folded
from vqfont.fonts.write.typeface import strictest, with_notices

_FAMILY_IDS = (1, 16, 21)
_NAMING_IDS = (*_FAMILY_IDS, 2, 3, 4, 6, 17, 18, 20, 22, 25)
_NOTICE_IDS = (0, 7, 13)


def family_of(font: TTFont) -> str:
    return font["name"].getBestFamilyName() or ""


def check_name(font: TTFont, family: str, path: Path) -> None:
    """Refuse a name that would clash with the original once installed, or that the licence reserves."""
    if folded(family) in {folded(name) for name in _texts(font, _FAMILY_IDS)}:
        raise InputError(
            f"{path} is already called {family!r}, and the two would clash. Choose another font name.",
            f"{path} 本来就叫“{family}”，两者安装后会冲突。请换一个字体名称。",
            command="Give it as --family.",
        )
    check_reserved(_texts(font, _NOTICE_IDS), family, path)


def rename(font: TTFont, naming: Naming, *, restyle: bool, reversion: bool) -> None:
    """Name `font` after `naming` in every language and table. It keeps its style and version unless told not to."""
    table, head = font["name"], font["head"]
    if restyle:
        _link_style(font, naming)
    else:
        naming = replace(naming, style=table.getDebugName(17) or table.getDebugName(2) or "Regular")
    head.fontRevision = naming.version if reversion else head.fontRevision
    names = replace(naming, version=head.fontRevision).records(bool(head.macStyle & 1), bool(head.macStyle & 2))
    names |= {5: {"en": f"Version {naming.version:.3f}"}} if reversion else {}
    table.names = [record for record in table.names if record.nameID not in {*_NAMING_IDS, *names}]
    for name_id, spellings in names.items():
        table.addMultilingualName(spellings, font, nameID=name_id, mac=False)
    if "CFF " in font:
        _rename_cff(font, naming)


def add_rights(font: TTFont, origins: Sequence[Face]) -> None:
    """Take over the notices and the limits on embedding of the fonts that new outlines come from."""
    table = font["name"]
    english = table.getName(0, 3, 1, 0x409)
    old = english.toUnicode("replace") if english else table.getDebugName(0) or ""
    if (new := with_notices(old, table.getDebugName(13) or "", origins)) != old:
        table.setName(new, 0, 3, 1, 0x409)
    if (os2 := font.get("OS/2")) is not None:
        os2.fsType = strictest(os2.fsType, origins)


def _texts(font: TTFont, ids: tuple[int, ...]) -> list[str]:
    return [record.toUnicode("replace") for record in font["name"].names if record.nameID in ids]


def _link_style(font: TTFont, naming: Naming) -> None:
    """Set the weight, and the bold and italic bits. A slanted font stays so, whatever its style is called."""
    bold, italic = naming.bold, naming.italic or bool(font["head"].macStyle & 2)
    font["head"].macStyle = font["head"].macStyle & ~0b11 | bold | italic << 1
    if (os2 := font.get("OS/2")) is not None:
        os2.fsSelection = os2.fsSelection & ~0b1100001 | italic | bold << 5 | (not bold and not italic) << 6
        os2.usWeightClass = naming.weight or os2.usWeightClass


def _rename_cff(font: TTFont, naming: Naming) -> None:
    cff = font["CFF "].cff
    top, cff.fontNames = cff[0], [naming.postscript]
    top.FamilyName, top.FullName = (
        naming.plain_family,
        naming.plain_family + naming.suffix.encode("ascii", "ignore").decode(),
    )
    for number, part in enumerate(getattr(top, "FDArray", ())):
        part.FontName = f"{naming.postscript}-{number}"
    for key in ("UniqueID", "XUID", "UIDBase"):  # printers cache glyphs under these
        top.rawDict.pop(key, None)
        vars(top).pop(key, None)
