"""Which characters to make: what counts as a hanzi, the named sets, and lists as people save them."""

import json
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path

from vqfont.errors import InputError
from vqfont.fonts.files import read_bytes

MAX_CHARS = 60_000  # a font holds 65,535 glyphs, and CFF can name 65,000
MAX_LIST_BYTES = 16 << 20
CHARSETS = ("common", "gb2312", "gbk", "big5", "jisx0208")
# Every font gets these, so that people can type with it.
BASICS = "".join(map(chr, range(0x20, 0x7F))) + "\xa0\u3000，。、；：？！“”‘’（）《》〈〉【】〔〕「」『』…—–·～￥〇"

VERTICAL_FORMS = dict(zip("，。、（）《》〈〉【】〔〕「」『』…—", "︐︒︑︵︶︽︾︿﹀︻︼︹︺﹁﹂﹃﹄︙︱"))
# The Kangxi radicals, each with the hanzi whose glyph it shares.
RADICALS = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
VARIANTS = Path(__file__).parent / "data" / "variants.txt"

_HANZI = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_CODECS = {"gb2312": "gb2312", "gbk": "gbk", "big5": "cp950", "jisx0208": "shift_jis"}
_ALIASES = {"3500": "common", "common3500": "common", "jis": "jisx0208"}
_DASH = r"(?:[-‐‑‒–—−~～]|\.\.)"
_PREFIX = r"(?:(?<![0-9a-z])(?:u\+|uni|0x)|&#x|\\[ux]\{)"
_ESCAPE = re.compile(
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}"
)
_CODE_RANGE = re.compile(
    rf"{_PREFIX}0*([0-9a-f]{{2,5}})(?![0-9a-f])[;}}]?(?:(?:{_DASH}|\s*{_DASH}\s*(?={_PREFIX})){_PREFIX}?([0-9a-f]{{4,5}})\b)?",
    re.IGNORECASE,
)
_BARE_RANGE = re.compile(rf"\b([0-9a-f]{{4,5}})(?:{_DASH}([0-9a-f]{{4,5}}))?\b", re.IGNORECASE)


def is_hanzi(char: str) -> bool:
    """Whether `char` is a CJK ideograph, unified or compatibility."""
    return _HANZI.match(char) is not None


def charset_name(name: str) -> str:
    """Which of CHARSETS `name` means, however it is spelt."""
    if (key := _ALIASES.get(_plain_name(name), _plain_name(name))) not in CHARSETS:
        raise InputError(f"There is no character set {name!r}. Choose from {', '.join(CHARSETS)}.")
    return key


@cache
def charset(name: str) -> str:
    """The characters of a named set, in code-point order.

    "common" is the 3,500 of the 1988 List of Frequently Used Characters in Modern Chinese (现代汉语常用字表). The
    others are the double-byte characters of their standards, symbols and kana included.
    """
    if (key := charset_name(name)) == "common":
        return "".join((Path(__file__).parent / "data" / "common.txt").read_text("utf-8").split())
    codes = range(0x8140, 0xFF00) if key != "big5" else (*range(0xA140, 0xC680), *range(0xC940, 0xF9D6))
    return distinct("".join(sorted(_decoded(key, codes))))


@cache
def first_level() -> frozenset[str]:
    """The frequent hanzi of GB2312, Big5 or JIS X 0208. Many fonts draw the rest in a later round, and differently."""
    levels = {"gb2312": (0xB0A1, 0xD7FA), "big5": (0xA440, 0xC67F), "jisx0208": (0x889F, 0x9873)}
    return frozenset(char for key, span in levels.items() for char in _decoded(key, range(*span)))


def _decoded(key: str, codes: Iterable[int]) -> set[str]:
    """The characters that a standard has at these double-byte codes."""
    decoded = (code.to_bytes(2).decode(_CODECS[key], "replace") for code in codes)
    return {char for char in decoded if len(char) == 1}


def variants(char: str) -> str:
    """The traditional forms of a simplified hanzi, or the simplified form of a traditional one."""
    return _variants().get(char, "")


def other_cases(chars: Iterable[str]) -> str:
    """The capitals of small letters, and the reverse. Text that is set in either case needs both."""
    swapped = (char.swapcase() for char in chars if char.isalpha() and char.swapcase() != char)
    return "".join(char for char in swapped if len(char) == 1)


def distinct(text: str) -> str:
    """Each visible character of `text` once, in order, with accents and voicing marks composed."""
    # Composing would also fold the compatibility ideographs, which fonts map on their own.
    composed = re.sub("[^\uf900-\ufaff\U0002f800-\U0002fa1f]+", lambda run: unicodedata.normalize("NFC", run[0]), text)
    chars = "".join(filter(_is_visible, dict.fromkeys(composed)))
    if len(chars) > MAX_CHARS:
        raise InputError(
            f"That is {len(chars):,} characters, and a font's limit is {MAX_CHARS:,}. Split the list.",
            f"共有 {len(chars):,} 个字符，而一个字体最多 {MAX_CHARS:,} 个。请分成几批。",
        )
    return chars


def read_characters(path: str | PathLike, encoding: str | None = None) -> str:
    """The characters in a text file, each once and in order.

    The layout is free: running text, a character a line, a table. ASCII is left out, since every font has it anyway,
    but code points and their ranges (``U+6C38``, ``uni6C38``, ``U+4E00-4E0F``) stand for their characters.

    Args:
        path: the file.
        encoding: needed unless that is UTF-8, UTF-16 or UTF-32.
    """
    text = read_text(path, encoding)
    spans: set[tuple[int, int]] = set()

    def expand(match: re.Match) -> str:
        first, last = int(match[1], 16), int(match[2] or match[1], 16)
        if (first, last) in spans or (match.re is _BARE_RANGE and not is_hanzi(chr(first))):
            return " "
        spans.add((first, last))
        if last < first or (last > first and sum(b - a for a, b in spans if b > a) > MAX_CHARS):
            raise InputError(f"The range {match[0]} in {path} runs backwards or past {MAX_CHARS:,} characters. Fix it.")
        return "".join(map(chr, range(first, last + 1)))

    text = _CODE_RANGE.sub(expand, _respelt(text))
    if re.sub(_DASH, "", text).isascii() and re.search(
        r"\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{4,5}\b", text, re.IGNORECASE
    ):
        text = _BARE_RANGE.sub(expand, text)  # beside other characters, or in digits alone, these may be counts
    # Text copied from a PDF often has Kangxi radicals for the hanzi that they look like.
    text = re.sub("[\u2f00-\u2fd5]", lambda radical: RADICALS[radical[0]] + radical[0], text)
    if not (chars := "".join(char for char in distinct(text) if not char.isascii())):
        raise InputError(f"{path} lists no characters beyond ASCII. Write the characters, or codes such as U+6C38.")
    return chars


def select_characters(
    text: str | Iterable[str] | None = None,
    chars_file: str | PathLike | Iterable[str | PathLike] | None = None,
    charsets: Iterable[str] = (),
    encoding: str | None = None,
) -> str:
    """The union of some text, list files and named sets."""
    texts = [text] if isinstance(text, str) else list(text or ())
    if names := [one for one in texts if _plain_name(one) in {*CHARSETS, *_ALIASES} - {"3500", "common"}]:
        raise InputError(
            f"{names[0]!r} is a character set, and as text it is a few letters. Choose that set instead.",
            f"“{names[0]}”是字符集的名称，当作文字只是几个字母。请改为选择该字符集。",
            command=f"Give --charset {names[0]}.",
        )
    files = [chars_file] if isinstance(chars_file, str | PathLike) else chars_file or ()
    listed = "".join(read_characters(file, encoding) for file in files)
    if not (chars := distinct("".join(texts) + listed + "".join(map(charset, charsets)))):
        raise InputError(
            "No characters were asked for. Type some, or choose a character set.",
            "还没有指定要生成的字。请输入文字，或选择字符集。",
            command="Give --chars TEXT, --chars-file FILE or --charset gb2312.",
        )
    return chars


@cache
def _variants() -> dict[str, str]:
    words = VARIANTS.read_text("utf-8").split()
    return {form: word[0] for word in words for form in word[1:]} | {word[0]: word[1:] for word in words}


def _plain_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _respelt(text: str) -> str:
    """`text` with escapes, HTML's decimal codes, CSS's U+4E?? and a pattern's [一-龥] in the hex of `_CODE_RANGE`."""

    def span(first: int, last: int) -> str:
        return f"&#x{first:04x};-&#x{last:04x};"

    def bracketed(group: re.Match) -> str:
        return re.sub(f"({_HANZI.pattern})-({_HANZI.pattern})", lambda ends: span(*map(ord, ends.groups())), group[0])

    text = re.sub(r"\[[^\[\]\s,\"]+\]", bracketed, text)
    text = re.sub(r"&#(\d{2,6});", lambda code: f"&#x{int(code[1]):04x};", text)
    wild = r"(?i)\bu\+(?![0-9a-f]{4})(?=[0-9a-f?]{4,5}(?![0-9a-f?]))([0-9a-f]+\?+)"
    text = re.sub(wild, lambda code: span(*(int(code[1].replace("?", digit), 16) for digit in "0f")), text)
    return _ESCAPE.sub(_as_code, text)


def _as_code(escape: re.Match) -> str:
    """An escape of JSON or Python has a fixed length, so what follows is no part of it. This spelling says as much."""
    digits = re.sub(r"\\[uU]", "", escape[0])
    paired = len(digits) == 8 and digits[0] in "dD"
    code = ord(bytes.fromhex(digits).decode("utf-16-be")) if paired else int(digits, 16)
    return f"&#x{code:04x};"


def _is_visible(char: str) -> bool:
    selector = "\ufe00" <= char <= "\ufe0f" or "\U000e0100" <= char <= "\U000e01ef"
    return not selector and char != "\ufffd" and unicodedata.category(char) not in ("Cc", "Cf", "Cs", "Zs", "Zl", "Zp")


def read_text(path: str | PathLike, encoding: str | None = None) -> str:
    data = read_bytes(Path(path), MAX_LIST_BYTES)
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except (LookupError, UnicodeError):
        raise InputError(
            f"{path} is not plain text in {encoding or 'UTF-8'}. Save it as UTF-8 text.",
            f"{path} 不是 {encoding or 'UTF-8'} 编码的纯文本。请另存为 UTF-8 文本。",
            command="Or name its encoding: --encoding gbk for GBK or GB2312, --encoding big5 for Big5, or shift_jis.",
        ) from None
