"""The page's pieces of HTML. Whatever came from a user goes through `text`."""

import base64
import hashlib
import io
import re
from collections.abc import Callable, Container, Mapping
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from PIL import Image


def text(words: str) -> str:
    """`words` as HTML that shows them as they are, also to the template engine that Gradio runs it through."""
    return re.sub(r"""[&<>"'`${}@\\]""", lambda match: f"&#{ord(match[0])};", words)


def note(*lines: str, kind: str = "status") -> str:
    """A message: `kind` is its ARIA role: "alert" for a mistake."""
    return f'<div class="note" role="{kind}">{"<br>".join(map(text, lines))}</div>' if lines else ""


def grid(chars: str, picture: Callable[[str], Image.Image], marks: Mapping[str, str]) -> str:
    """A button for each character. `marks` gives some of them a CSS class."""
    buttons = []
    for char in chars:
        picture(char).save(png := io.BytesIO(), "PNG")
        buttons.append(
            f'<button class="glyph {marks.get(char, "")}" data-char="{text(char)}">'
            f'<img alt="" src="{data_url(png.getvalue(), "image/png")}"><span>{text(char)}</span></button>'
        )
    return f'<div class="glyphs">{"".join(buttons)}</div>'


def specimen(words: str, font_url: str, drawn: Container[str]) -> str:
    """`words` set in the font at `font_url`. What it lacks is greyed, so that no fallback passes for its own."""
    family = f"specimen-{hashlib.sha256(font_url.encode()).hexdigest()[:12]}"
    runs = groupby(words, lambda char: char in drawn or char.isspace())
    spans = "".join(f'<span class="{"" if known else "absent"}">{text("".join(run))}</span>' for known, run in runs)
    return (
        f'<style>@font-face {{ font-family: {family}; src: url("{font_url}"); font-display: block }}</style>'
        f'<div class="specimen" style="font-family: {family}, var(--font)">{spans}</div>'
    )


def link(path: Path, label: str) -> str:
    size = path.stat().st_size
    shown = f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
    return f'<a class="download" download href="{file_url(path)}">{text(f"{label} {path.name} ({shown})")}</a>'


def file_url(path: Path) -> str:
    return f"/gradio_api/file={quote(path.as_posix())}"


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
