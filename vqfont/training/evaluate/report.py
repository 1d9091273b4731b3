"""The results of an evaluation: as data, as a table and as a picture."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vqfont.fonts.face import built_in_face
from vqfont.fonts.files import atomic

SHOWN = 14  # glyphs in a row of the picture
_KINDS = ("generated", "unchanged")
_ERRORS = ("l1", "rmse", "lpips", "style", "ocr_distance")
_CELL, _LABEL, _HEADING = 96, 130, 44


@dataclass(frozen=True)
class FaceResult:
    group: str
    name: str
    references: int
    characters: int
    generated: dict[str, float]
    unchanged: dict[str, float]  # the same measures for the content font's own glyphs
    rows: dict[str, np.ndarray]  # a few pictures under each label, uint8 with ink = 255


@dataclass(frozen=True)
class Report:
    faces: list[FaceResult]

    def summary(self) -> dict[str, Any]:
        """For each group: the means over its faces (generated, unchanged, their ratio), and each face's own."""
        groups: dict[str, Any] = {}
        for face in self.faces:
            figures = {name: value for name, value in vars(face).items() if name not in ("group", "rows")}
            groups.setdefault(face.group, []).append(figures)
        return {group: _means(faces) | {"faces": faces} for group, faces in groups.items()}

    def table(self) -> str:
        """The groups' means, in Markdown."""
        names = list(self.faces[0].generated)
        rows = [["fonts", "glyphs", *names]]
        for group, means in self.summary().items():
            rows += [[group, kind, *(f"{means[kind][name]:.3f}" for name in names)] for kind in _KINDS]
            rows += [[group, "ratio", *(f"{means['ratio'][name]:.3f}" if name in _ERRORS else "" for name in names)]]
        widths = [max(map(len, column)) for column in zip(*rows)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)

    def picture(self) -> Image.Image:
        """For each face, its first references, and its first generated glyphs above the real ones."""
        height = sum(_HEADING + _CELL * len(face.rows) for face in self.faces)
        sheet = Image.new("L", (_LABEL + SHOWN * _CELL, height), 255)
        draw, top = ImageDraw.Draw(sheet), 0
        font = ImageFont.truetype(built_in_face().path, 20, layout_engine=ImageFont.Layout.BASIC)
        for face in self.faces:
            figures = f"LPIPS {face.generated['lpips']:.3f}, unchanged {face.unchanged['lpips']:.3f}"
            draw.line((0, top, sheet.width, top), 192)
            draw.text((8, top + _HEADING // 2), f"{face.name} ({face.group}): {figures}", 0, font, anchor="lm")
            top += _HEADING
            for label, inks in face.rows.items():
                draw.text((8, top + _CELL // 2), label, 110, font, anchor="lm")
                sheet.paste(
                    Image.fromarray(255 - np.hstack(list(inks))).resize((len(inks) * _CELL, _CELL)), (_LABEL, top)
                )
                top += _CELL
        return sheet

    def save(self, path: str | PathLike) -> None:
        """Write `summary` as JSON, and `picture` beside it as `picture_path` names it."""
        with atomic(path) as data, atomic(picture_path(path)) as picture:
            data.write_text(json.dumps(self.summary(), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
            self.picture().save(picture)


def _means(faces: list[dict]) -> dict[str, dict[str, float]]:
    made, plain = ({name: fmean(face[kind][name] for face in faces) for name in faces[0][kind]} for kind in _KINDS)
    return {"generated": made, "unchanged": plain, "ratio": {n: made[n] / max(plain[n], 1e-9) for n in _ERRORS}}


def picture_path(path: str | PathLike) -> Path:
    return Path(path).with_suffix(".sheet.png")
