"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Output = Annotated[Path, Option("--output", "-o", help="The font to write: .ttf, .otf, .woff2, .woff or .ufo.")]
Text = Annotated[list[str] | None, Option("--chars", help="Characters to make, as text. May be repeated.")]
CharsFile = Annotated[list[Path] | None, Option(help="A text file with characters to make. May be repeated.")]
Charset = Annotated[list[str] | None, Option(help="common (3,500), gb2312, gbk, big5 or jisx0208. May be repeated.")]
Encoding = Annotated[str | None, Option(help="The encoding of --chars-file if it isn't Unicode, such as gbk or big5.")]
Model = Annotated[str, Option(help="base, a model folder or a hub id.")]
ContentFont = Annotated[Path | None, Option(help="The font that gives the characters' shapes. [default: Noto Sans]")]
ContentFace = Annotated[str | None, Option(help="The face of a collection given as --content-font, by number or name.")]
Forms = Annotated[
    str | None,
    Option(help="Regional forms: cn, tw, hk or jp. [default: those of --charset, else of the references, else cn]"),
]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps. [default: cuda if there is one, else cpu]")]
Tune = Annotated[bool, Option("--tune", help="First adapt the model to the references. Takes up to three minutes.")]
TuneSeconds = Annotated[float | None, Option(min=1, help="Tune for this long. Implies --tune.")]
TuneSteps = Annotated[int | None, Option(min=1, help="Tune for this many steps, which repeats. Implies --tune.")]
SaveModel = Annotated[
    Path | None, Option(help="A new folder for the tuned model. Implies --tune. [default: beside the output]")
]
FaceName = Annotated[str | None, Option("--face", help="The face of a collection, by number or name.")]
Instance = Annotated[str | None, Option(help="The instance of a variable font: a style's name, or wght=650.")]
Redo = Annotated[list[str] | None, Option(help="Characters to draw again, even if the references have them.")]
Seed = Annotated[int | None, Option(min=0, help="Gives other drawings, the same for the same number.")]
Written = Annotated[str | None, Option(help="The text of the last picture given, if that shows a line or a page.")]
Style = Annotated[str | None, Option(help="The style in font menus, such as Bold or Light Italic.")]
Version = Annotated[str | None, Option("--font-version", help="The font's version, such as 1.2.")]
Designer = Annotated[str | None, Option(help="The designer's name, for the font's records.")]
