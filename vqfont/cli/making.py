"""The commands of font makers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vqfont.cli import options
from vqfont.cli.console import proof_path, report
from vqfont.cli.painting import Tuning, paint
from vqfont.errors import InputError

if TYPE_CHECKING:
    from vqfont.fonts import Face

DEMO_TEXT = "永和九年岁在癸丑暮春之初会于稽山阴兰亭修禊事也群贤毕至少长咸集此地有崇峻岭茂林竹又清流激湍映带左右"


def generate(
    references: Annotated[
        list[Path],
        Argument(help="A font, a folder of pictures named by character, or filled-in sheets. Later ones win."),
    ],
    output: options.Output,
    text: options.Text = None,
    chars_file: options.CharsFile = None,
    charset: options.Charset = None,
    encoding: options.Encoding = None,
    family: Annotated[str | None, Option(help="The name in font menus. [default: the output's name]")] = None,
    format: Annotated[str | None, Option(help="svg or png for a folder of pictures. [default: by suffix]")] = None,
    model: options.Model = "base",
    forms: options.Forms = None,
    content_font: options.ContentFont = None,
    content_face: options.ContentFace = None,
    device: options.Device = None,
    tune: options.Tune = False,
    tune_seconds: options.TuneSeconds = None,
    save_model: options.SaveModel = None,
    face: options.FaceName = None,
    instance: options.Instance = None,
) -> None:
    """Make a font in the style of some reference glyphs, with a proof sheet beside it."""
    from vqfont.fonts import load_references, select_characters
    from vqfont.fonts.files import check_output
    from vqfont.fonts.making.glyphs import plan_output
    from vqfont.fonts.references.loading import Source

    chars = select_characters(text, chars_file, charset or (), encoding)
    content = _content(content_font, content_face, forms, charset)
    inputs = [*references, *filter(None, (*(chars_file or ()), content_font))]
    plan_output(output, inputs, family, format)
    sources: list[Source] = [*references]
    if face is not None or instance is not None:
        from vqfont.fonts.instances import choose_face

        sources[0], _ = choose_face(references[0], face, instance)
    loaded = load_references(sources, content)
    for path, folder in (output, output.is_dir()), (proof_path(output), False):
        check_output(path, [*inputs, *loaded.paths], folder=folder)

    glyphs = paint(chars, loaded, model, device, Tuning(tune, tune_seconds, save_model))
    glyphs.save(output, family=family, format=format)
    report(glyphs, output)


def demo(
    output: options.Output = Path("vqfont-demo.ttf"), model: options.Model = "base", device: options.Device = None
) -> None:
    """Make a small font from a built-in sample, offline."""
    sample = Path(__file__).parents[1] / "fonts" / "data" / "sample.ttf"
    generate([sample], output, DEMO_TEXT, forms="cn", model=model, device=device)
    print(f"Install it, and type: {DEMO_TEXT[:8]}")


def extend(
    font: Annotated[Path, Argument(help="The font to complete: TTF, OTF, TTC, WOFF or WOFF2. It is left as it is.")],
    output: Annotated[Path, Option("--output", "-o", help="The font to write: .ttf, .otf, .woff2 or .woff.")],
    family: Annotated[str, Option(help="The new font's name in menus. It must differ from the old one.")],
    text: options.Text = None,
    chars_file: options.CharsFile = None,
    charset: options.Charset = None,
    encoding: options.Encoding = None,
    companion: Annotated[bool, Option("--companion", help="Write a font with only the new glyphs.")] = False,
    model: options.Model = "base",
    forms: options.Forms = None,
    content_font: options.ContentFont = None,
    content_face: options.ContentFace = None,
    device: options.Device = None,
    tune: options.Tune = False,
    tune_seconds: options.TuneSeconds = None,
    save_model: options.SaveModel = None,
    face: options.FaceName = None,
    instance: options.Instance = None,
) -> None:
    """Add to a font the characters that it lacks, in its own style, with a proof sheet beside it."""
    from vqfont.fonts import load_references, select_characters
    from vqfont.fonts.extend import Extension
    from vqfont.fonts.files import check_output

    chars = select_characters(text, chars_file, charset or (), encoding)
    content = _content(content_font, content_face, forms, charset)
    job = Extension(font, chars, family=family, face=face, instance=instance, companion=companion)
    job.check_output(output)
    for path in output, proof_path(output):
        check_output(path, filter(None, (font, *(chars_file or ()), content_font)))
    loaded = load_references(job.face, content)

    glyphs = paint(job.missing, loaded, model, device, Tuning(tune, tune_seconds, save_model))
    report(glyphs, output, job.save(glyphs, output))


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
) -> None:
    """Start the browser app, on this computer only."""
    from importlib.util import find_spec

    if not find_spec("gradio"):
        raise InputError('The app needs Gradio. Install the `app` extra: pip install ".[app]" in vqfont\'s folder.')
    from vqfont.app.server import serve
    from vqfont.pipelines import VQFontPipeline

    serve(VQFontPipeline.from_pretrained(model, device=device), port)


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
