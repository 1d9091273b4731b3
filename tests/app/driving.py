"""The real command and the shipped model, driven in Chromium as a user would."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request

import pylopdf_fonts_zh_cn
from fontTools import subset
from fontTools.ttLib import TTFont
from PIL import Image
from playwright.sync_api import expect

from vqfont.fonts import CONTENT_FRAME, Face

SERIF, SANS = Face(pylopdf_fonts_zh_cn.serif_path()), Face(pylopdf_fonts_zh_cn.sans_path())
REFERENCES = "明河妈字林湖"
MARKUP = "<img src=x onerror=alert(1)>${alert(2)}{{value}}"
CROSS = [(0.5, 0.15, 0.5, 0.85), (0.15, 0.5, 0.85, 0.5)]
SMALL_BOX = [(0.35, 0.35, 0.35, 0.65), (0.35, 0.35, 0.65, 0.35), (0.65, 0.35, 0.65, 0.65), (0.35, 0.65, 0.65, 0.65)]
PATIENCE = 90

expect.set_options(timeout=1000 * PATIENCE)


class App:
    """`vqfont app`, with its data and any temporary files in `folder`."""

    def __init__(self, folder):
        self.data, self.temporary, self.port = folder / "data", folder / "tmp", 0
        self.temporary.mkdir()

    def start(self):
        command = [sys.executable, "-m", "vqfont.cli", "app", "--port", str(self.port), "--data", str(self.data)]
        settings = os.environ | {"TMPDIR": str(self.temporary)}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings)
        self.address, self.url, self.port, self.key = re.search(
            r"((http://127.0.0.1:(\d+))/#(\w+))", self.process.stdout.readline()
        ).groups()

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.communicate(timeout=PATIENCE)

    def ask(self, path, **headers):
        request = urllib.request.Request(self.url + path, headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.read()

    def folder(self, page):
        return self.data / "projects" / page.url.rpartition("=")[2]


def stored(folder):
    return json.loads((folder / "project.json").read_bytes())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def write_pictures(folder, chars, face=SERIF):
    for char, ink in zip(chars, face.draw(chars, CONTENT_FRAME)):
        Image.fromarray(255 - ink).save(folder / f"{char}.png")
    return [folder / f"{char}.png" for char in chars]


def write_subset(path, face, chars):
    font, subsetter = TTFont(face.path), subset.Subsetter(subset.Options(layout_features=[]))
    subsetter.populate(text=chars)
    subsetter.subset(font)
    font.save(path)
    return path


def drawing(face, chars):
    return face.draw(chars, CONTENT_FRAME).tobytes()


def saved(page):
    expect(page.locator("#saved")).to_have_text(re.compile("^(Saved|已保存)$"))


def upload(page, files):
    """Add a source, and wait until it has been read."""
    rows = page.locator("#sources li")
    before = rows.count()
    page.locator("#by-upload input").set_input_files(files)
    expect(rows).not_to_have_count(before)
    expect(page.locator("#build .start")).to_be_enabled()


def in_use(page):
    return page.locator("#references .glyph:not(.dropped)")


def write(page, panel, strokes):
    page.locator(f"[aria-controls={panel}]").click()
    pad = page.locator(f"#{panel} svg")
    pad.evaluate("(pad) => pad.scrollIntoView({block: 'center'})")
    box = pad.bounding_box()
    for x0, y0, x1, y1 in strokes:
        page.mouse.move(box["x"] + x0 * box["width"], box["y"] + y0 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + x1 * box["width"], box["y"] + y1 * box["height"])
        page.mouse.up()


def draw(page, char, strokes=CROSS):
    write(page, "by-drawing", strokes)
    page.locator("#draw-char").fill(char)
    page.locator("#by-drawing .main").click()


def select(page, char):
    page.locator("#review input").fill(char)
    page.locator(f"#review [data-char='{char}']").click()


def correct(page, char, strokes=CROSS):
    select(page, char)
    write(page, "by-redrawing", strokes)
    page.locator("#by-redrawing .main").click()
    saved(page)
    expect(page.locator(f"#review .own[data-char='{char}']")).to_be_visible()


def field(page, name):
    return page.locator(f"[data-setting={name}]")


def start_build(page, chars="", charset=""):
    field(page, "charset").select_option(charset)
    field(page, "more").fill(chars)
    page.locator("#build .start").click()
    saved(page)


def build(page, chars):
    start_build(page, chars)
    expect(page.locator("#build .start")).to_be_enabled()
    assert not page.locator("#build [role=alert]:visible").all_inner_texts()


def download(page, folder, button="#download"):
    with page.expect_download(timeout=1000 * PATIENCE) as started:
        page.locator(button).click()
    path = folder / str(time.monotonic_ns()) / started.value.suggested_filename
    started.value.save_as(path)
    return path


def specimen(page, step):
    """The text of a specimen, once the browser has taken its font."""
    page.bring_to_front()
    page.locator(f"#step-{step} .specimen").scroll_into_view_if_needed()
    expect(line := page.locator(f"#step-{step} .specimen > p[aria-busy=false]")).not_to_be_empty()
    return line
