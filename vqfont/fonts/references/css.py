"""The CSS in SVGs. Illustrator and CorelDRAW give fills and strokes in style sheets, which picosvg doesn't read."""

import re
from collections.abc import Iterator
from typing import Any

_SELECTOR = re.compile(r"(\*|[\w-]*)((?:[.#][\w-]+)*)")


def inline_styles(root: Any) -> None:
    """Move the rules of an lxml tree's `style` elements to the elements that they select, with lengths as numbers."""
    sheets = list(root.iter("{*}style"))
    rules = sorted(_rules("".join(sheet.text or "" for sheet in sheets)), key=lambda rule: rule[0])
    for sheet in sheets:
        sheet.getparent().remove(sheet)
    for element in root.iter("{*}*"):
        tag, classes = element.tag.rpartition("}")[2], element.get("class", "").split()
        names = {"", "*", tag, f"#{element.get('id')}", *(f".{name}" for name in classes)}
        if styles := [declarations for _, needed, declarations in rules if needed <= names]:
            element.set("style", ";".join([*styles, element.get("style", "")]))
        for name, value in element.items():
            element.set(name, re.sub(r"(?<![\w#-])(-?[\d.]+)px\b", r"\1", value))


def _rules(sheet: str) -> Iterator[tuple[tuple[int, int, bool], set[str], str]]:
    """Each selector's specificity, the tag, classes and id that it asks for, and its declarations."""
    for selectors, declarations in re.findall(r"([^{}]+)\{([^}]*)\}", re.sub(r"(?s)/\*.*?\*/", "", sheet)):
        for selector in selectors.split(","):
            if not (match := _SELECTOR.fullmatch(selector.strip())):
                raise ValueError(f"its style sheet has the selector {selector.strip()}")
            tag, rest = match.groups()
            specificity = rest.count("#"), rest.count("."), tag not in ("", "*")
            yield specificity, {tag, *re.findall(r"[.#][\w-]+", rest)}, declarations
