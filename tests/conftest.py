"""Fixtures for tests in a real browser: `page` for plain HTML, `notebook` for JupyterLab."""

import os
import shutil
from pathlib import Path

import pytest

from tests.browser import CHROMIUM_FLAGS, LAPTOP, Notebook, jupyterlab


@pytest.fixture(scope="module")
def chromium():
    # Playwright keeps an event loop running, which would break later modules' asyncio.run: hence one per module.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
        path = shutil.which("chromium") or shutil.which("chromium-browser") or (Path(own).exists() and own)
        if not path:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up("no Chromium: put `chromium` on PATH, or run `uv run playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(chromium):
    context = chromium.new_context(viewport=LAPTOP)
    yield context.new_page()
    context.close()


@pytest.fixture(scope="session")
def jupyter_server(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture
def notebook(page, request):
    # Asked for here, so that no server starts when there is no browser.
    opened = Notebook(page, request.getfixturevalue("jupyter_server"))
    yield opened
    opened.close()
