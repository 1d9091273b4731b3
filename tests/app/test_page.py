"""The page's languages and sizes, and who may use it."""

import ast
import re
import socket
import urllib.error

import psutil
import pytest
from playwright.sync_api import expect

from tests.app.driving import SERIF, build, field, select, start_build, upload, write, write_subset
from tests.paths import ROOT, STORED
from vqfont.app.server import serve
from vqfont.errors import InputError

HANZI = re.compile("[一-鿿]")
# What only a command's options or a Python call can cause.
NOT_IN_THE_APP = {
    "fonts/characters.py": ["no character set", "lists no characters", "The range"],
    "fonts/extend/extension.py": ["is a source", "keeps its", "needs a name"],
    "fonts/face.py": ["own regional forms", "no regional forms", "no axis"],
    "fonts/files.py": ["top of a disk", "is an input", "not an empty folder", "folder or device", "read-only"],
    "fonts/instances.py": ["Choose a face", "not a variable font"],
    "fonts/pictures/singles.py": ["ruled lines", "can't be used"],
    "fonts/references/folders.py": ["No glyph was found", "is not one character"],
    "fonts/references/listing.py": ["holds"],
    "fonts/references/loading.py": ["References can't be"],
    "fonts/sheets/printing.py": ["paper size", "A sheet has", "can't show"],
    "fonts/making/glyphs.py": ["Can't tell what", "not one character"],
    "fonts/making/job.py": ["No characters"],
    "app/library.py": ["--data"],
    "app/server.py": ["--port"],
}


def test_every_message_that_the_app_can_show_is_in_both_languages_and_names_no_option():
    package, checked = ROOT / "vqfont", 0
    for path in [*package.glob("fonts/**/*.py"), *package.glob("app/*.py")]:
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if getattr(getattr(call, "func", None), "id", "") in ("InputError", "Message", "Unavailable"):
                english, *chinese = map(ast.unparse, call.args)
                if not any(words in english for words in NOT_IN_THE_APP.get(path.relative_to(package).as_posix(), ())):
                    assert chinese and HANZI.search(chinese[0]), english
                    assert not re.search("--[a-z]|`vqfont", english + chinese[0]), english
                    checked += 1
    assert checked > 60


def test_errors_and_progress_are_in_the_pages_language(app, new_project, tmp_path):
    page = new_project(locale="zh-CN")
    start_build(page, "春")
    expect(alert := page.locator("#build [role=alert]")).to_have_text("还没有参考字。请在第 1 步上传或手写。")
    (tmp_path / "永.png").write_text("no picture")
    upload(page, tmp_path / "永.png")
    expect(cause := page.locator("#sources [role=alert] p")).to_have_text(re.compile(r"^永\.png 已损坏"))
    upload(page, write_subset(tmp_path / "a.otf", SERIF, "明"))
    start_build(page, charset="gbk")
    expect(page.locator("#build")).to_contain_text("正在生成")
    page.locator("#build .cancel").click()
    field(page, "making").select_option("fill")
    field(page, "family").fill(SERIF.name(1))
    start_build(page, "春")
    expect(alert).to_have_text(f"a.otf 本来就叫“{SERIF.name(1)}”，两者安装后会冲突。请换一个字体名称。")
    shown = page.locator("main:visible").inner_text().replace(SERIF.name(1), "")
    assert not re.search("[a-z]{4,} [a-z]{2,}", shown)

    page.locator("#language").select_option("en")
    expect(alert).to_have_text(re.compile(r"^a\.otf is already called .* Choose another font name\.$"))
    expect(cause).to_have_text(re.compile(r"^永\.png is damaged"))
    page.reload()
    expect(page.get_by_role("heading", name="Build")).to_be_visible()


def test_a_phone_shows_it_all_without_scrolling_sideways(new_project, pictures):
    page = new_project("W" * 200, viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True)
    page.context.unroute_all()  # for the true widths of Chinese text
    page.reload()
    upload(page, pictures)
    build(page, "春")
    write(page, "by-drawing", [])
    select(page, "春")
    expect(page.locator("#options button")).to_have_count(4)
    outside = "[...document.querySelectorAll('body *')].filter((e) => e.getBoundingClientRect().right > 320.5).length"
    for language, then in ("zh", None), ("en", page.locator("h1 a").click), ("en", None):
        page.locator("#language").select_option(language)
        expect(page.locator("main:visible h2").first).to_be_visible()
        assert page.evaluate(outside) == 0 and page.evaluate("innerWidth") == 320
        assert page.locator("h1").bounding_box()["height"] < 40
        if then:
            then()


def test_only_this_user_at_this_page_is_answered(app, page, window):
    listening = psutil.Process(app.process.pid).net_connections()
    assert {(one.laddr.ip, one.raddr and one.raddr.ip) for one in listening} <= {("127.0.0.1", ()), ("127.0.0.1",) * 2}
    assert app.folder(page).name.encode() in app.ask("/api/projects", key=app.key)
    for path, headers, status in (
        ("/api/projects", {}, 403),
        ("/api/projects", {"key": "0" * 32}, 403),
        ("/api/projects", {"key": app.key, "Host": "other.test"}, 403),
        ("/api/projects", {"key": app.key, "Origin": "http://other.test"}, 403),
        ("/api/projects/..", {"key": app.key}, 400),
        (f"/{STORED / 'sheet.jpg'}", {}, 404),
    ):
        with pytest.raises(urllib.error.HTTPError, match=str(status)) as refusal:
            app.ask(path, **headers)
        refusal.value.close()

    stranger = window().new_page()
    stranger.goto(page.url)
    expect(stranger.locator("#trouble")).to_contain_text("Open the whole address")
    expect(stranger.locator("main:visible")).to_have_count(0)
    page.goto(f"{app.url}/#{'0' * 32}")
    expect(page.locator("#projects")).to_be_visible()


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(None, taken.getsockname()[1])
