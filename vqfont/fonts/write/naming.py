"""What a font is called, and how its style links it to the rest of its family."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from vqfont.errors import InputError
from vqfont.fonts.characters import is_hanzi

MAX_FAMILY = 31  # characters: Windows cuts longer names off
WEIGHTS = {
    **dict.fromkeys(("thin", "hairline"), 100),
    **dict.fromkeys(("extralight", "ultralight"), 200),
    "light": 300,
    **dict.fromkeys(("", "regular", "normal", "book"), 400),
    "medium": 500,
    **dict.fromkeys(("semibold", "demibold"), 600),
    "bold": 700,
    **dict.fromkeys(("extrabold", "ultrabold"), 800),
    **dict.fromkeys(("black", "heavy"), 900),
}
_LINKED = {(False, False): "Regular", (True, False): "Bold", (False, True): "Italic", (True, True): "Bold Italic"}
_SLANTED = re.compile("italic|oblique", re.IGNORECASE)
_QUOTED = "[\"“”'‘’「]([^\"“”'‘’」]+)[\"“”'‘’」]"
_RESERVED = re.compile(r"with (?:the )?Reserved Font Names?(?: is| are)?:?\s*(.+?)(?:\.\s|\.?$)", re.I | re.M)


@dataclass(frozen=True)
class Naming:
    """A font's names. Get one from `checked`."""

    family: str
    style: str = "Regular"
    version: float = 1.0
    designer: str = ""

    @classmethod
    def checked(
        cls, family: str, style: str | None = None, version: str | float | None = None, designer: str | None = None
    ) -> "Naming":
        style = " ".join(word[0].upper() + word[1:] for word in (style or "Regular").split()) or "Regular"
        if not re.fullmatch(r"\d{1,4}(\.\d{1,3})?", number := str(version or 1)):
            raise InputError(
                f"{number!r} is not a font's version. Give a number such as 1.2, with up to three decimals.",
                f"“{number}”不是有效的版本号。请输入 1.2 这样的数字，最多三位小数。",
            )
        naming = cls(check_family(family), style, float(number), " ".join((designer or "").split()))
        if naming.weight is None:
            raise InputError(
                f"{style!r} is not a style. Give a weight from Thin to Black, Italic, or both.",
                f"“{style}”不是有效的样式。请填写 Thin 到 Black 之间的字重、Italic，或两者兼有。",
            )
        return naming

    @property
    def weight(self) -> int | None:
        """The weight class, unless the style has words beyond a weight and a slant."""
        return WEIGHTS.get(folded(_SLANTED.sub("", self.style)))

    @property
    def bold(self) -> bool:
        return "Bold" in (words := set(self.style.title().split())) and not words & {"Semi", "Demi", "Extra", "Ultra"}

    @property
    def italic(self) -> bool:
        return bool(_SLANTED.search(self.style))

    @property
    def plain_family(self) -> str:
        """The family in ASCII. One that its letters alone don't spell out gains a hash, so that no two collide."""
        plain = " ".join(re.findall(r"[A-Za-z0-9]+", self.family))
        if " ".join(re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])|^[a-z]+|\d+", plain.replace(" ", ""))) == self.family:
            return plain
        return f"{plain or 'VQFont'} {hashlib.sha256(self.family.encode()).hexdigest()[:8].upper()}"

    @property
    def postscript(self) -> str:
        return f"{self.plain_family.replace(' ', '')}-{re.sub('[^A-Za-z0-9]', '', self.style) or 'Regular'}"[:63]

    @property
    def suffix(self) -> str:
        """What the full name adds to the family."""
        return "" if self.style == "Regular" else f" {self.style}"

    def records(self, bold: bool, italic: bool) -> dict[int, dict[str, str]]:
        """The naming records of a font with these flags, by ID and language."""
        linked = _LINKED[bold, italic]
        # Windows groups at most four styles under name 1, so any other weight becomes a part of that name.
        implied = {"Regular", *linked.split(), *linked.replace("Italic", "Oblique").split()}
        weight = "".join(f" {word}" for word in self.style.split() if word.title() not in implied)
        languages = ("en", "zh", "zh-TW") if any(map(is_hanzi, self.family)) else ("en",)
        names = {1: self.family + weight, 4: self.family + self.suffix} | ({16: self.family} if weight else {})
        english = {2: linked, 3: f"{self.version:.3f};vqfont;{self.postscript}", 6: self.postscript}
        english |= ({17: self.style} if weight else {}) | ({9: self.designer} if self.designer else {})
        spelt = {name_id: dict.fromkeys(languages, name) for name_id, name in names.items()}
        return spelt | {name_id: {"en": name} for name_id, name in english.items()}


def check_family(family: str) -> str:
    """`family` without stray spaces, if it can name a font."""
    family = " ".join(family.split())
    if not family or len(family) > MAX_FAMILY or not family.isprintable():
        raise InputError(
            f"{family!r} can't name a font. Give a family of 1 to {MAX_FAMILY} printable characters.",
            f"“{family}”不能用作字体名称。请输入 1 到 {MAX_FAMILY} 个可见字符。",
        )
    return family


def check_reserved(notices: Iterable[str], family: str, path: Path) -> None:
    """Refuse a family that holds a name which the `notices` of the font at `path` reserve."""
    for clause in _RESERVED.findall("\n".join(notices)):
        for name in re.findall(_QUOTED, clause) or re.split(r",| and ", clause):
            if folded(name) and folded(name) in folded(family):
                raise InputError(
                    f"The licence of {path} reserves the name {name.strip()!r}. Choose another font name.",
                    f"{path} 的许可证保留了名称“{name.strip()}”。请换一个字体名称。",
                    command="Give it as --family.",
                )


def folded(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
