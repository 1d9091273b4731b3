"""Which face of a font file to extend, at which instance, and its tables as a static font."""

from pathlib import Path

from fontTools.ttLib import TTFont

from vqfont.errors import InputError
from vqfont.fonts.face import Face, face_count

_SHOWN = 40  # choices listed in one message


def choose_face(path: Path, face: int | str | None, instance: str | None) -> tuple[Face, str | None]:
    """The face, and the style name of its instance if it is variable. Where there is a choice, it must be made."""
    index = _choose_index(path, face)
    static = Face(path, index)
    with _open(path, index) as font:
        if "fvar" not in font:
            if instance is not None:
                raise InputError(f"{path} is not a variable font. Leave out --instance.")
            return static, None
        style, location = _choose_instance(font, path, instance)
    return Face(path, index, location=location), style


def load_static(face: Face) -> TTFont:
    """The tables of `face`. Those that nobody reads from it are saved again byte for byte."""
    font = _open(face.path, face.index)
    if "fvar" in font:
        from fontTools.varLib.instancer import instantiateVariableFont

        location = {axis.axisTag: axis.defaultValue for axis in font["fvar"].axes} | face.location
        font.recalcBBoxes = True
        font = instantiateVariableFont(font, location, inplace=True, downgradeCFF2="CFF2" in font)
        if "STAT" in font:
            del font["STAT"]
    if "glyf" not in font and "CFF " not in font:
        raise InputError(f"{face.path} has neither TrueType nor CFF outlines. Export it as a TTF or an OTF first.")
    return font


def _open(path: Path, index: int) -> TTFont:
    return TTFont(path, fontNumber=index, recalcBBoxes=False, recalcTimestamp=False)


def _choose_index(path: Path, face: int | str | None) -> int:
    count = face_count(path)
    if face is None and count == 1:
        return 0
    if str(face).isdecimal():
        return int(str(face))
    names = []
    for index in range(min(count, _SHOWN)):
        with _open(path, index) as font:
            names.append(str(font["name"].getDebugName(4)))
    if (wanted := str(face).casefold()) in (folded := [name.casefold() for name in names]):
        return folded.index(wanted)
    listed = "; ".join(f"{index}: {name}" for index, name in enumerate(names))
    raise InputError(f"Choose a face of {path} with --face, by number or name. It holds {listed}.")


def _choose_instance(font: TTFont, path: Path, instance: str | None) -> tuple[str, dict[str, float]]:
    axes = {axis.axisTag: axis for axis in font["fvar"].axes}
    named = {str(font["name"].getDebugName(i.subfamilyNameID)): i.coordinates for i in font["fvar"].instances}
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
    choices = [*list(named)[:_SHOWN], ",".join(f"{t}={a.minValue:g}..{a.maxValue:g}" for t, a in axes.items())]
    raise InputError(f"{path} is a variable font. Choose one style with --instance: {'; '.join(choices)}.")
