"""The app in Chromium, as a user meets it: the real command, with the shipped model."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from types import SimpleNamespace

import ots
import psutil
import pylopdf_fonts_zh_cn
import pypdfium2
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.paths import STORED
from vqfont.app.server import MAX_UPLOAD_BYTES, serve
from vqfont.errors import InputError
from vqfont.fonts import CONTENT_FRAME, Face

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
SHEET = STORED / "sheet.jpg"
SERIF = Face(pylopdf_fonts_zh_cn.serif_path())
REFERENCES = "明河妈字林湖"
MARKUP = "<img src=x onerror=alert(1)>${alert(2)}{{value}}"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH, or its path in CHROMIUM")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-m", "vqfont.cli", "app", "--port", "0"]
    settings = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
        try:
            yield SimpleNamespace(url=re.search(r"http://\S+", process.stdout.readline())[0], pid=process.pid)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
    assert not list(scratch.glob("vqfont-app-*")), "uploads and fonts outlived the server"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_tab(server, browser):
    """Opens tabs of one browser window, none of which may raise a dialog or ask another host for anything."""
    contexts, faults = {}, []

    def open_tab(locale="en-US"):
        if locale not in contexts:
            contexts[locale] = browser.new_context(locale=locale)
        page = contexts[locale].new_page()
        page.on("request", lambda r: r.url.startswith((server.url, "data:", "blob:")) or faults.append(r.url))
        page.on("dialog", lambda dialog: (dialog.type == "alert" and faults.append(dialog.message), dialog.accept()))
        page.goto(server.url)
        expect(page.locator("#references .note")).to_be_visible()
        return page

    yield open_tab
    for context in contexts.values():
        context.close()
    assert not faults


@pytest.fixture
def pictures(tmp_path):
    for char, ink in zip(REFERENCES, SERIF.draw(REFERENCES, CONTENT_FRAME)):
        Image.fromarray(255 - ink).save(tmp_path / f"{char}.png")
    return [tmp_path / f"{char}.png" for char in REFERENCES]


def upload(page, files):
    page.locator("#step-references input[type=file]").set_input_files(files)


def draw(page, pad, strokes):
    canvas = page.locator(f"#{pad} canvas")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    for x0, y0, x1, y1 in strokes:
        page.mouse.move(box["x"] + x0 * box["width"], box["y"] + y0 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + x1 * box["width"], box["y"] + y1 * box["height"], steps=3)
        page.mouse.up()


def build(page, chars, family="My Font"):
    page.get_by_label("Only those I type").check()
    page.get_by_label("More characters").fill(chars)
    page.get_by_label("Font name").fill(family)
    page.get_by_role("button", name="Build the font").click()
    expect(page.locator("#step-build")).to_contain_text("Built")


def download(page, step, folder):
    with page.expect_download() as started:
        page.locator(f"#step-{step} a.download").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def loaded_font(page, step):
    """Wait for the font of a specimen, which fails if the browser rejects it, and return its address."""
    specimen = page.locator(f"#step-{step} .specimen")
    loading = """async (element) => {
        const fonts = await document.fonts.load('9px ' + getComputedStyle(element).fontFamily.split(',')[0]);
        return fonts.map((font) => font.status);
    }"""
    assert specimen.evaluate(loading) == ["loaded"]
    return re.search(r'url\("(.*?)"\)', specimen.evaluate("(e) => e.previousSibling.textContent"))[1]


def test_from_pictures_to_a_corrected_font(open_tab, pictures, tmp_path):
    page = open_tab()
    upload(page, pictures)
    expect(page.locator("#references .glyph")).to_have_count(6)
    page.locator("#references [data-char=湖]").click()
    expect(page.locator("#references .glyph")).to_have_count(5)

    page.get_by_label("Type anything").fill("春风" + MARKUP)
    expect(page.locator("#step-preview .specimen")).to_have_text("春风" + MARKUP)
    loaded_font(page, "preview")

    build(page, "春风明十", "<b>我的/字")
    first = Face(download(page, "download", tmp_path).rename(tmp_path / "first.ttf"))
    page.locator("#review [data-char=春]").click()
    expect(page.get_by_label("Character to replace")).to_have_value("春")
    draw(page, "use_drawing", [(0.5, 0.1, 0.5, 0.9), (0.1, 0.5, 0.9, 0.5)])
    page.locator("#step-review").get_by_role("button", name="Undo stroke").click()
    page.get_by_role("button", name="Use this drawing").click()
    expect(page.locator("#review .own[data-char=春]")).to_be_visible()
    page.get_by_label("Character to replace").fill("十")
    page.locator("#step-review input[type=file]").set_input_files(pictures[0])
    expect(page.locator("#step-review")).to_contain_text("Replaced 十")

    path = download(page, "download", tmp_path)
    assert ots.sanitize(str(path)).returncode == 0
    font = Face(path)
    assert (path.suffix, font.name(1)) == (".ttf", "<b>我的/字")
    assert all(map(font.has, "春风明十A，")) and not font.has("湖")
    left, bottom, right, top = font.box("春")
    assert top - bottom > 8 * (right - left), "the upright stroke that was drawn, without the one undone"
    assert (font.draw("风", CONTENT_FRAME) == first.draw("风", CONTENT_FRAME)).all()
    assert (font.draw("十", CONTENT_FRAME) != first.draw("十", CONTENT_FRAME)).any()
    page.get_by_label("A paragraph").fill("春湖")
    expect(page.locator("#step-download .absent")).to_have_text(["湖"])
    assert loaded_font(page, "download") == page.locator("#step-download a.download").get_attribute("href")

    page.get_by_label("WOFF2").check()
    expect(page.locator("#step-download a.download")).to_contain_text(".woff2")
    assert loaded_font(page, "download").endswith(".woff2")
    build(page, "春风雨")
    expect(page.locator("#review .glyph")).to_have_count(3)
    web = download(page, "download", tmp_path)
    assert TTFont(web).flavor == "woff2"
    assert Face(web).box("春") == pytest.approx(font.box("春"), abs=0.002), "a replacement outlives a new build"


def test_bad_uploads_and_cancelled_work_leave_the_app_usable(open_tab, server, pictures, tmp_path):
    page = open_tab()
    page.get_by_role("button", name="Build the font").click()
    expect(page.locator("#step-build").get_by_role("alert")).to_contain_text("no references")
    for name, message in ("永.png", "永.png is damaged"), ("cut.ttf", "cut.ttf is damaged"):
        (tmp_path / name).write_bytes(b"\0\1\0\0 and no more")
        upload(page, tmp_path / name)
        expect(page.locator("#step-references").get_by_role("alert")).to_have_text(re.compile(f"^{message}"))
    with (tmp_path / "huge.ttf").open("wb") as huge:
        huge.truncate(MAX_UPLOAD_BYTES + 1)
    upload(page, tmp_path / "huge.ttf")
    expect(page.locator(".toast-body")).to_contain_text("maximum allowed size of 100")
    upload(page, pictures)
    expect(page.locator("#references .glyph")).to_have_count(6)

    page.get_by_label("GBK").check()
    for step, start, running in ("build", "Build the font", "Building"), ("preview", "Tune to", "Tuning"):
        section = page.locator(f"#step-{step}")
        section.get_by_role("button", name=start).click()
        expect(section).to_contain_text(running)
        section.get_by_role("button", name="Cancel").click()
        expect(section).to_contain_text("Cancelled")
    expect(page.locator("a.download")).to_have_count(0)
    build(page, "春")  # it would be refused if either were still running
    assert Face(download(page, "download", tmp_path)).has("春")


def test_a_font_is_filled(open_tab, tmp_path):
    source, subsetter = TTFont(SERIF.path), subset.Subsetter()
    subsetter.populate(text=REFERENCES)
    subsetter.subset(source)
    source.save(tmp_path / "mine.otf")
    page = open_tab()
    upload(page, tmp_path / "mine.otf")
    expect(page.locator("#references .glyph")).to_have_count(6)
    page.get_by_label("Fill what my font lacks").check()
    build(page, "明春风")
    expect(page.locator("#step-build")).to_contain_text("drew 1 of these 3 characters. Now 3")
    font = Face(download(page, "download", tmp_path))
    assert font.path.name == "My_Font.otf" and set(font.chars) == set(REFERENCES + "春风")
    assert (font.draw(REFERENCES, CONTENT_FRAME) == SERIF.draw(REFERENCES, CONTENT_FRAME)).all()


def test_sheets_and_drawings_in_chinese_stay_in_their_own_tab(open_tab, tmp_path):
    page, other = open_tab("zh-CN"), open_tab("zh-CN")
    upload(page, SHEET)
    expect(page.locator("#references")).to_contain_text("已读取 46 个字")
    page.get_by_role("tab", name="写在纸上").click()
    page.get_by_role("button", name="生成字稿").click()
    assert len(pypdfium2.PdfDocument(download(page, "references", tmp_path))) == 1

    other.get_by_role("tab", name="在此手写").click()
    other.get_by_label("要写的字", exact=True).fill("十")
    draw(other, "add_drawing", [(0.5, 0.1, 0.5, 0.9), (0.1, 0.5, 0.9, 0.5)])
    other.get_by_role("button", name="添加这个字").click()
    expect(other.locator("#references .glyph")).to_have_text(["十"])
    other.get_by_role("button", name="重新开始").click()
    expect(other.locator("#references .glyph")).to_have_count(0)
    page.get_by_label("English").check()
    expect(page.locator("#references")).to_contain_text("46 read")


def test_only_this_machine_and_page_are_answered(server):
    listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for path, headers in (
        ("", {"Host": "other.test"}),
        ("", {"Origin": "http://other.test"}),
        (f"/gradio_api/file={SHEET}", {}),
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(urllib.request.Request(server.url + path, headers=headers))


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(None, taken.getsockname()[1])
