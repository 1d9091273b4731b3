"""Which face of a font file to extend, at which instance, and its tables as a static font."""

import io
from pathlib import Path

from fontTools.ttLib import TTCollection, TTFont

from vqfont.errors import InputError
from vqfont.fonts.face import Face

_SHOWN = 40  # choices listed in one message


def choose_face(path: Path, face: int | str | None, instance: str | None) -> tuple[Face, str | None]:
    """The face, and the style name of its instance if it is variable. Where there is a choice, it must be made."""
    static = choose_static(path, face)
    if "fvar" not in (font := _tables(static)):
        if instance is not None:
            raise InputError(f"{path} is not a variable font. Leave out --instance.")
        return static, None
    style, location = _choose_instance(font, path, instance)
    return Face(path, static.index, location=location), style


def load_static(face: Face) -> TTFont:
    """The tables of `face`. Those that nobody reads from it are saved again byte for byte."""
    font = _tables(face)
    if "fvar" in font:
        from fontTools.varLib.instancer import instantiateVariableFont

        location = {axis.axisTag: axis.defaultValue for axis in font["fvar"].axes} | face.location
        font.recalcBBoxes = True
        font = instantiateVariableFont(font, location, inplace=True, downgradeCFF2="CFF2" in font)
        if "STAT" in font:
            del font["STAT"]
    if "glyf" not in font and "CFF " not in font:
        raise InputError(
            f"{face.path} has neither TrueType nor CFF outlines. Export it as a TTF or an OTF first.",
            f"{face.path} 既没有 TrueType 轮廓，也没有 CFF 轮廓。请先导出为 TTF 或 OTF。",
        )
    return font


def _tables(face: Face) -> TTFont:
    return TTFont(io.BytesIO(face.data), fontNumber=face.index, recalcBBoxes=False, recalcTimestamp=False)


def face_names(face: Face) -> list[str]:
    """The full name of each face in the file of `face`."""
    fonts = TTCollection(io.BytesIO(face.data), lazy=True).fonts if face.data[:4] == b"ttcf" else [_tables(face)]
    return [str(font["name"].getDebugName(4)) if "name" in font else face.family for font in fonts]


def instance_names(face: Face) -> list[str]:
    """The instances that `choose_face` knows by name, the nearest to a regular weight first. A static font has none."""
    if "fvar" not in (font := _tables(face)):
        return []
    named, default = _named_instances(font), ",".join(f"{a.axisTag}={a.defaultValue:g}" for a in font["fvar"].axes)
    return sorted(named, key=lambda style: abs(named[style].get("wght", 400) - 400)) or [default]


def choose_static(path: Path, face: int | str | None, option: str = "--face") -> Face:
    """The face of a collection by its number or full name, which the command takes as `option`."""
    if str(face).isdecimal():
        return Face(path, int(str(face)))
    first = Face(path)
    if not (names := face_names(first)[:_SHOWN])[1:] and face is None:
        return first
    if (wanted := str(face).casefold()) in (folded := [name.casefold() for name in names]):
        return Face(path, folded.index(wanted))
    listed = "; ".join(f"{index}: {name}" for index, name in enumerate(names))
    raise InputError(f"Choose a face of {path} with {option}, by number or name. It holds {listed}.")


def _named_instances(font: TTFont) -> dict[str, dict[str, float]]:
    return {str(font["name"].getDebugName(one.subfamilyNameID)): one.coordinates for one in font["fvar"].instances}


def _choose_instance(font: TTFont, path: Path, instance: str | None) -> tuple[str, dict[str, float]]:
    axes = {axis.axisTag: axis for axis in font["fvar"].axes}
    named = _named_instances(font)
    for style, location in named.items():
        if instance is not None and instance.casefold() == style.casefold():
            return style, location
    try:
        pairs = (pair.split("=") for pair in (instance or "").split(","))
        chosen = {tag.strip(): float(value) for tag, value in pairs}
    except ValueError:
        chosen = {}
    if chosen and all(tag in axes and axes[tag].minValue <= at <= axes[tag].maxValue for tag, at in chosen.items()):
        location = {tag: axis.defaultValue for tag, axis in axes.items()} | chosen
        unnamed = " ".join(f"{tag}{value:g}" for tag, value in chosen.items())
        return next((style for style, at in named.items() if at == location), unnamed), location
    ranges = ",".join(f"{tag}={axis.minValue:g}..{axis.maxValue:g}" for tag, axis in axes.items())
    listed = "; ".join([*list(named)[:_SHOWN], ranges])
    raise InputError(
        f"{path} is a variable font. Choose one style: {listed}.",
        f"{path} 是可变字体。请选择一种样式：{listed}。",
        command="Give it as --instance.",
    )
