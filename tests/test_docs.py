"""The README and the manual stay true: their Python runs, their links lead somewhere, and the reference is whole."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.paths import ROOT
from vqfont.fonts import Face

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
}
PYTHON = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PACKAGES = [f"vqfont.{name}" for name in ("layers", "quant", "structure", "losses", "pipelines", "fonts")]


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The files that a page may suppose its reader to have: my-font.ttf, my-fonts/ and my-glyphs/."""
    monkeypatch.chdir(tmp_path)
    face = Face(shutil.copy(ROOT / "vqfont/fonts/data/sample.ttf", "my-font.ttf"))
    for folder in "my-fonts", "my-glyphs":
        Path(folder).mkdir()
    shutil.copy(face.path, "my-fonts")
    chars = [char for char in face.chars if char >= "一"][:8]
    for char, ink in zip(chars, face.draw(chars, face.frame)):
        Image.fromarray(255 - ink).save(f"my-glyphs/{char}.png")


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if PYTHON.search(text)])
def test_python_blocks_run_in_order(page, users_folder):
    text, namespace = PAGES[page], {"__name__": "manual"}
    for block in PYTHON.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback names the page's own line
        exec(compile(lines_above + block[1], ROOT / page, "exec"), namespace)


def test_links_lead_to_files():
    links = [
        (page, link) for page, text in PAGES.items() for link in re.findall(r"\]\(([\w./-]+)[#)]", PYTHON.sub("", text))
    ]
    assert links and not [(page, link) for page, link in links if not (ROOT / page).parent.joinpath(link).exists()]


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_names_every_export(package):
    exports = importlib.import_module(package).__all__
    assert not [name for name in exports if not re.search(rf"`{name}\b", PAGES["docs/api.md"])]


@pytest.mark.parametrize("module", ["vqfont.structure.decomposition", "vqfont.structure.references"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed
