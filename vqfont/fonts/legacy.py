"""Fonts from before Unicode, whose character map is in Shift JIS, GBK or Big5."""

import io

CODECS = {2: "cp932", 3: "gbk", 4: "cp950", 5: "cp949"}  # by Windows encoding ID


def with_unicode_map(data: bytes, index: int) -> bytes:
    """The font file as it is if its face `index` has a Unicode map, and otherwise that face with one added."""
    from fontTools.ttLib import TTFont
    from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

    font = TTFont(io.BytesIO(data), fontNumber=index, recalcBBoxes=False, recalcTimestamp=False)
    tables = font["cmap"].tables
    if any(table.isUnicode() for table in tables):
        return data
    legacy = next(table for table in tables if table.platformID == 3 and table.platEncID in CODECS)
    unicode = CmapSubtable.newSubtable(12)
    unicode.platformID, unicode.platEncID, unicode.language = 3, 10, 0
    decoded = (
        (code.to_bytes(1 + (code > 255)).decode(CODECS[legacy.platEncID], "ignore"), name)
        for code, name in legacy.cmap.items()
    )
    unicode.cmap = {ord(char): name for char, name in decoded if len(char) == 1}
    tables.append(unicode)
    font.save(rewritten := io.BytesIO())
    return rewritten.getvalue()
