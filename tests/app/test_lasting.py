"""Projects outlive the page, the connection and the app."""

import copy
import json
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from playwright.sync_api import expect

from tests.app.driving import (
    CROSS,
    MARKUP,
    REFERENCES,
    SMALL_BOX,
    build,
    correct,
    download,
    draw,
    drawing,
    field,
    in_use,
    saved,
    start_build,
    stored,
    upload,
    wait_until,
    write,
)
from vqfont.app import project as projects
from vqfont.app.library import Library
from vqfont.app.state import new_id
from vqfont.app.uploads import stage
from vqfont.fonts import Face, charset
from vqfont.pipelines import VQFontPipeline


def beside(page):
    other = page.context.new_page()
    other.goto(page.url)
    saved(other)
    return other


def test_work_outlives_a_reload_back_and_a_restart(app, page, pictures, tmp_path):
    upload(page, pictures)
    draw(page, "十")
    page.locator("#references [data-char=湖]").click()
    field(page, "family").fill("Kept")
    build(page, "春风")
    correct(page, "春", SMALL_BOX)
    write(page, "by-drawing", CROSS[:1])
    font = download(page, tmp_path).read_bytes()

    def all_is_there():
        expect(in_use(page)).to_have_count(6)
        expect(field(page, "family")).to_have_value("Kept")
        expect(page.locator("#review .own[data-char=春]")).to_be_visible()
        expect(page.locator("#by-drawing polyline")).to_have_count(1)
        assert download(page, tmp_path).read_bytes() == font

    page.reload()
    all_is_there()
    page.get_by_role("link", name="Projects").click()
    page.go_back()
    all_is_there()

    app.stop(signal.SIGTERM)
    assert not [path for path in app.temporary.rglob("*") if path.is_file()]
    assert not [path for path in (app.data, *app.data.rglob("*")) if path.stat().st_mode & 0o077]
    assert not list(app.data.rglob(".vqfont-*"))
    expect(page.locator("#saved")).to_contain_text("Not connected")
    field(page, "name").fill("Typed while it was down")
    app.start()
    saved(page)
    page.reload()
    expect(field(page, "name")).to_have_value("Typed while it was down")
    all_is_there()


def test_changes_wait_out_a_dropped_connection_even_if_the_tab_is_closed(page, pictures):
    upload(page, pictures)
    expect(in_use(page)).to_have_count(6)
    page.context.set_offline(True)
    draw(page, "十")
    page.locator("#references [data-char=湖]").click()
    expect(page.locator("#saved")).to_contain_text("Not connected")
    page.context.set_offline(False)
    expect(in_use(page)).to_have_text(["十", *sorted(REFERENCES[:-1])])

    page.context.set_offline(True)
    draw(page, "口", SMALL_BOX)
    context, address = page.context, page.url
    page.close()
    context.set_offline(False)
    (page := context.new_page()).goto(address)
    expect(in_use(page).first).to_have_text("口")


def test_a_change_whose_answer_is_lost_is_made_once(app, page):
    page.route("**/draw?", lambda route: (route.fetch(), route.abort()), times=1)
    draw(page, "十")
    expect(in_use(page)).to_have_count(1)
    saved(page)
    assert len(stored(app.folder(page))["drawings"]) == 1


def test_a_build_goes_on_without_the_page_and_after_a_kill(app, page, pictures, tmp_path):
    upload(page, pictures)
    context, address, folder, chars = page.context, page.url, app.folder(page), charset("common")[:100]
    start_build(page, chars[:20])
    page.close()
    wait_until(lambda: stored(folder)["font"])

    (page := context.new_page()).goto(address)
    start_build(page, chars)
    app.stop(signal.SIGKILL)
    assert stored(folder)["job"]
    (stray := folder / "files" / f"{new_id()}.safetensors").write_bytes(b"half a file")
    app.start()
    expect(page.locator("#built")).to_contain_text("Built 106")
    assert all(map(Face(download(page, tmp_path)).has, chars)) and not stray.exists()


def test_projects_are_listed_named_reopened_and_deleted(app, new_project):
    page = new_project("First name")
    folder = app.folder(page)
    draw(page, "十")
    field(page, "name").fill(MARKUP)
    saved(page)
    other = beside(page)
    page.get_by_role("link", name="Projects").click()
    page.get_by_role("link", name=MARKUP).click()
    expect(in_use(page)).to_have_text(["十"])
    page.go_back()
    (row := page.get_by_role("listitem").filter(has_text=MARKUP)).get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    expect(other.locator("#trouble")).to_contain_text("was deleted")
    assert not list(folder.parent.glob(f"{folder.name}*"))


@pytest.mark.parametrize(
    ("text", "cause"), [(json.dumps({"format": 2}), "newer vqfont"), ('{"format": 1, "', "damaged")]
)
def test_a_record_that_cannot_be_read_is_named_and_left_alone(app, page, text, cause):
    (folder := app.data / "projects" / new_id() / "files").mkdir(parents=True)
    (folder / "kept").write_text("kept")
    (record := folder.parent / "project.json").write_text(text)
    page.goto(app.url)
    page.get_by_role("listitem").filter(has_text=cause).get_by_role("link").click()
    expect(page.locator("#trouble")).to_contain_text(cause)
    assert record.read_text() == text and (folder / "kept").exists()
    shutil.rmtree(folder.parent)


def test_tabs_keep_projects_apart_and_share_one(new_project):
    page = new_project()
    same, apart = beside(page), new_project("Another", page.context)
    page.context.set_offline(True)  # so that neither has seen what the other did
    for tab, char, name in (page, "十", "family"), (same, "干", "designer"), (apart, "土", "style"):
        draw(tab, char)
        field(tab, name).fill(char)
    page.context.set_offline(False)
    for tab in page, same:
        expect(in_use(tab)).to_have_count(2)
        for name, value in ("family", "十"), ("designer", "干"), ("style", ""):
            expect(field(tab, name)).to_have_value(value)
    expect(in_use(apart)).to_have_text(["土"])
    expect(field(apart, "family")).to_have_value("My Font")


def test_a_tuned_model_is_kept_and_generate_takes_the_export(app, window, pictures, tmp_path, monkeypatch):
    """Real tuning is slow and may find no gain, so a stand-in changes the weights."""
    pipe = VQFontPipeline.from_pretrained("base")
    tuned = copy.deepcopy(pipe)
    with torch.no_grad():
        for weight in tuned.generator.parameters():
            weight.mul_(1.01)
    monkeypatch.setattr(pipe, "tune", lambda references, progress: tuned)
    library = Library(pipe, app.data)
    studio = library[id := library.create("My tuned/project")]
    for number, path in enumerate(pictures):
        stage(studio.project, id, number, path.name, path.read_bytes())
    studio.add_upload(id, len(pictures))
    wait_until(lambda: studio.project.state.sources[0].count)
    studio.start(new_id(), "tune")
    wait_until(lambda: studio.project.state.tuned)

    page = window().new_page()
    page.goto(f"{app.url}/?project={id}#{app.key}")
    expect(page.locator("#trouble")).to_contain_text("open in another running copy")
    library.close()
    expect(page.locator("#tune")).to_contain_text("tuned to these sources")
    fonts = []
    for use in False, True:
        field(page, "use_tuned").set_checked(use)
        build(page, "春风")
        fonts.append(Face(download(page, tmp_path)))
    assert drawing(fonts[0], "春风") != drawing(fonts[1], "春风")

    correct(page, "春")
    page.locator("#references [data-char=湖]").click()
    field(page, "family").fill("-It's $mine")
    shutil.unpack_archive(download(page, tmp_path, "#export"), tmp_path)
    folder = tmp_path / "My_tuned_project"
    command = shlex.split((folder / "command.txt").read_text("utf-8"))
    assert command[:2] == ["vqfont", "generate"] and "--model=model" in command
    subprocess.run([sys.executable, "-m", "vqfont.cli", *command[1:]], cwd=folder, check=True)
    made, own = Face(folder / "font.ttf"), REFERENCES[:-1] + "春"
    assert made.name(1) == "-It's $mine" and made.has("风") and not made.has("湖")
    assert drawing(made, own) == drawing(Face(download(page, tmp_path)), own)


def test_a_save_that_fails_half_way_loses_only_itself(tmp_path, monkeypatch):
    library = Library(None, tmp_path)
    studio = library[id := library.create("Before")]
    studio.set({"family": "Saved"})

    def half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError

    with monkeypatch.context() as patch, pytest.raises(projects.Unavailable):
        patch.setattr(projects.Path, "write_bytes", half)
        studio.set({"name": "After"})
    library.close()
    state = Library(None, tmp_path)[id].project.state
    assert (state.format, state.settings.name, state.settings.family) == (1, "Before", "Saved")
