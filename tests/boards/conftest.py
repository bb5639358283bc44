"""A browser, and a board with awkward names for the two pages."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.boards.synthetic import HOSTILE, save_board

WIDTHS = {"laptop": {"width": 1280, "height": 720}, "phone": {"width": 375, "height": 667}}


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "Chromium is missing. Run `make test-programs`."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.programs) for name in WIDTHS])
def visit(browser, request):
    """Opens a file in a new tab, which must not throw, show a dialog or fetch anything."""
    window, problems = browser.new_context(viewport=WIDTHS[request.param]), []

    def visit(file):
        page = window.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))
        page.goto(file.as_uri())
        return page

    yield visit
    window.close()
    assert not problems


@pytest.fixture
def shown_board(tmp_path):
    rates = {"weak": 0.01, HOSTILE: 0.9, "middle": 0.5}
    return save_board(tmp_path / "b", rates, ["jpeg"], gallery=8, classes=("a", "b", HOSTILE))
