import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.app.driving import PATIENCE, REFERENCES, App, saved, write_pictures


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("app"))
    app.start()
    yield app
    app.stop()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs `chromium` on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def window(browser, app):
    """Opens browser windows. No page may fail, raise an alert or ask another host for anything."""
    contexts, faults = [], []

    def window(**options):
        contexts.append(context := browser.new_context(**{"locale": "en-US", **options}))
        context.set_default_timeout(1000 * PATIENCE)
        context.route("**/content.otf", lambda route: route.abort())  # 8 MB, which each tab would parse
        context.on("request", lambda request: request.url.startswith((app.url, "blob:")) or faults.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("dialog", lambda dialog: (dialog.type == "alert" and faults.append(dialog.message), dialog.accept()))
        return context

    yield window
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def new_project(window, app):
    def new_project(name="Test", context=None, **options):
        page = (context or window(**options)).new_page()
        page.goto(app.address)
        page.locator("#projects input").fill(name)
        page.locator("#projects form button").click()
        saved(page)
        return page

    return new_project


@pytest.fixture
def page(new_project):
    return new_project()


@pytest.fixture
def pictures(tmp_path):
    return write_pictures(tmp_path, REFERENCES)
