"""The commands of font makers."""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vqfont.cli import options
from vqfont.cli.console import check_proofs, report
from vqfont.cli.painting import Tuning, paint
from vqfont.errors import InputError

if TYPE_CHECKING:
    from vqfont.fonts import Face
    from vqfont.fonts.references.loading import Source

DEMO_TEXT = "永和九年岁在癸丑暮春之初会于稽山阴兰亭修禊事也群贤毕至少长咸集此地有崇峻岭茂林竹又清流激湍映带左右"


def generate(
    references: Annotated[
        list[Path],
        Argument(help="Fonts, UFOs, folders of pictures or SVGs named by character, or sheets. Later ones win."),
    ],
    output: options.Output,
    text: options.Text = None,
    chars_file: options.CharsFile = None,
    charset: options.Charset = None,
    encoding: options.Encoding = None,
    family: Annotated[str | None, Option(help="The name in font menus. [default: the output's name]")] = None,
    format: Annotated[str | None, Option(help="svg or png for a folder of pictures. [default: by suffix]")] = None,
    style: options.Style = None,
    version: options.Version = None,
    designer: options.Designer = None,
    redo: options.Redo = None,
    seed: options.Seed = None,
    written: options.Written = None,
    model: options.Model = "base",
    forms: options.Forms = None,
    content_font: options.ContentFont = None,
    content_face: options.ContentFace = None,
    device: options.Device = None,
    tune: options.Tune = False,
    tune_seconds: options.TuneSeconds = None,
    tune_steps: options.TuneSteps = None,
    save_model: options.SaveModel = None,
    face: options.FaceName = None,
    instance: options.Instance = None,
) -> None:
    """Make a font in the style of some reference glyphs, with proofs beside it."""
    from vqfont.fonts import load_references, select_characters
    from vqfont.fonts.making.glyphs import check_rights, plan_output
    from vqfont.fonts.write.naming import Naming

    chars = select_characters([*(text or ()), *(redo or ())], chars_file, charset or (), encoding)
    content = _content(content_font, content_face, forms, charset)
    inputs = [*references, *filter(None, (*(chars_file or ()), content_font))]
    _, family = plan_output(output, inputs, family, format)
    Naming.checked(family, style, version, designer)
    sources = _sources(references, written)
    if face is not None or instance is not None:
        from vqfont.fonts.instances import choose_face

        sources[0], _ = choose_face(references[0], face, instance)
    loaded = load_references(sources, content)
    check_rights(loaded, family)
    plan_output(output, loaded.paths, family, format)
    check_proofs(output, [*inputs, *loaded.paths])

    tuning = Tuning(tune, tune_seconds, tune_steps, save_model, output)
    glyphs = paint(chars, loaded, model, device, tuning, "".join(redo or ()), seed)
    glyphs.save(output, family=family, format=format, style=style, version=version, designer=designer)
    report(glyphs, output, family)


def demo(
    output: options.Output = Path("vqfont-demo.ttf"), model: options.Model = "base", device: options.Device = None
) -> None:
    """Make a small font from a built-in sample, offline."""
    sample = Path(__file__).parents[1] / "fonts" / "data" / "sample.ttf"
    generate([sample], output, [DEMO_TEXT], forms="cn", model=model, device=device)
    print(f"Install it, and type: {DEMO_TEXT[:8]}")


def extend(
    font: Annotated[Path, Argument(help="The font, UFO or Glyphs file to complete. It is left as it is.")],
    output: options.Output,
    corrections: Annotated[
        list[Path] | None,
        Argument(help="Pictures, SVGs or fonts whose glyphs replace the font's, and serve as references."),
    ] = None,
    family: Annotated[str | None, Option(help="The new name in menus. Needed unless vqfont wrote the font.")] = None,
    text: options.Text = None,
    chars_file: options.CharsFile = None,
    charset: options.Charset = None,
    encoding: options.Encoding = None,
    companion: Annotated[bool, Option("--companion", help="Write a font with only the new glyphs.")] = False,
    style: options.Style = None,
    version: options.Version = None,
    designer: options.Designer = None,
    redo: options.Redo = None,
    seed: options.Seed = None,
    written: options.Written = None,
    model: options.Model = "base",
    forms: options.Forms = None,
    content_font: options.ContentFont = None,
    content_face: options.ContentFace = None,
    device: options.Device = None,
    tune: options.Tune = False,
    tune_seconds: options.TuneSeconds = None,
    tune_steps: options.TuneSteps = None,
    save_model: options.SaveModel = None,
    face: options.FaceName = None,
    instance: options.Instance = None,
) -> None:
    """Add to a font the characters that it lacks, in its own style, or correct those that it has."""
    from vqfont.fonts import content_face as default_content
    from vqfont.fonts import load_references, select_characters
    from vqfont.fonts.extend import Extension
    from vqfont.fonts.files import check_output
    from vqfont.fonts.references.loading import read_sources

    content = _content(content_font, content_face, forms, charset)
    fixes = read_sources(_sources(corrections or [], written), content or default_content())
    again = "".join(redo or ())
    replaced = "".join(char for part in fixes for char in part.supplied if char not in part.generated) + again
    chars = select_characters([*(text or ()), replaced], chars_file, charset or (), encoding)
    job = Extension(
        font, chars, family=family, face=face, instance=instance, companion=companion, replace=replaced,
        style=style, version=version, designer=designer,
    )  # fmt: skip
    job.check_output(output)
    inputs = [
        *filter(None, (font, *(chars_file or ()), content_font)),
        *(path for part in fixes for path in part.paths),
    ]
    check_output(output, inputs, folder=output.is_dir())
    check_proofs(output, inputs)
    loaded = load_references([job.face, *fixes], content)

    tuning = Tuning(tune, tune_seconds, tune_steps, save_model, output)
    glyphs = paint(job.missing, loaded, model, device, tuning, again, seed)
    report(glyphs, output, job.family, job.save(glyphs, output), behind=job.face)


def sheet(
    output: Annotated[Path, Option("--output", "-o", help="The PDF to write.")] = Path("sheet.pdf"),
    count: Annotated[int | None, Option("--count", "-n", help="Choose this many, 48 to a page. [default: 48]")] = None,
    text: Annotated[
        list[str] | None, Option("--chars", help="Characters to write, or with --count to choose from.")
    ] = None,
    chars_file: Annotated[list[Path] | None, Option(help="The same, from a text file.")] = None,
    charset: Annotated[list[str] | None, Option(help="The set to choose from. [default: common]")] = None,
    encoding: options.Encoding = None,
    latin: Annotated[bool, Option("--latin", help="Add pages for Latin letters, digits and punctuation.")] = False,
    paper: Annotated[str, Option(help="a4 or letter.")] = "a4",
) -> None:
    """Write a PDF to print, fill in by hand and give to `vqfont generate` as scans or photos."""
    from vqfont.fonts import select_characters
    from vqfont.fonts.files import check_output
    from vqfont.handwriting import DEFAULT_COUNT, write_sheet

    check_output(output, chars_file or ())
    chars = select_characters(text, chars_file, charset or (), encoding) if text or chars_file or charset else None
    if charset and count is None:
        count = DEFAULT_COUNT
    written = write_sheet(output, chars, count=count, latin=latin, paper=paper.lower())
    print(f"Wrote {output}, with {len(written):,} characters{', Latin and punctuation' * latin} to fill in.")
    print("Then scan or photograph the pages, and run: vqfont generate PAGES --charset gb2312 -o mine.ttf")


def browser_app(
    port: Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes any free one.")] = 7860,
    model: options.Model = "base",
    device: options.Device = None,
    data: Annotated[Path | None, Option(help="The folder for projects. [default: the user's data folder]")] = None,
) -> None:
    """Start the browser app, on this computer only."""
    try:
        from vqfont.app.server import serve
    except ModuleNotFoundError as error:
        raise InputError(
            f'The app needs {error.name}. Install the `app` extra: pip install ".[app]" in vqfont\'s folder.'
        ) from None
    from vqfont.pipelines import VQFontPipeline

    os.umask(0o077)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # once the server has closed, wait for no build: it starts again
    serve(VQFontPipeline.from_pretrained(model, device=device), port, data)


def _sources(paths: list[Path], written: str | None) -> "list[Source]":
    from vqfont.fonts import Writing

    if written and not (paths and paths[-1].is_file()):
        raise InputError("--written is the text of a picture. Give that picture last.")
    return [*paths[:-1], Writing(paths[-1], written)] if written else [*paths]


def _content(font: Path | None, face: str | None, forms: str | None, charsets: list[str] | None) -> "Face | None":
    """The content font that the options choose, or None if that is left to the references."""
    from vqfont.fonts import content_face
    from vqfont.fonts.forms import forms_of_charsets

    if font:
        from vqfont.fonts.instances import choose_static

        return content_face(choose_static(font, face, "--content-face"), forms=forms)
    if face is not None:
        raise InputError("--content-face picks a face of --content-font. Give that too, or use --forms.")
    forms = forms or forms_of_charsets(charsets or ())
    return content_face(forms=forms) if forms else None
