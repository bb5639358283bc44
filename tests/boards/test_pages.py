"""Both pages, in headless Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bench.boards.board import load_board
from bench.boards.standings import Standings
from tests.boards.synthetic import save_board
from tests.boards.test_tables import rows

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac$ _x"
RATES = {"weak": 0.01, HOSTILE: 0.9, "middle": 0.5}


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "Install Chromium: see the README."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page throws, shows a dialog or fetches anything."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))

    def visit(file):
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert not problems


@pytest.fixture
def board(tmp_path):
    return save_board(tmp_path / "b", RATES, ["jpeg"], gallery=8, classes=("a", "b", HOSTILE))


def test_the_report_sorts_and_filters(cli, board, visit):
    written = cli("report", board).stdout
    assert all(f"{n}.pdf" in written for n in ("defenses", "success-quality", "success-cost"))
    page = visit(board / "report/index.html")
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 4

    attacks = page.locator("#ranking tbody td:nth-child(2)")
    expect(attacks).to_have_text([HOSTILE, "middle", "weak", "clean"])
    for order in (["middle", HOSTILE, "weak", "clean"], ["clean", "weak", HOSTILE, "middle"]):
        page.locator("#ranking").get_by_role("button", name="KID").click()
        expect(attacks).to_have_text(order)

    page.select_option("#attack", label=HOSTILE)
    expect(page.locator(".card")).to_have_count(8)
    page.select_option("#verdict", label="fooled but no longer valid")
    expect(page.locator(".card p:first-of-type")).to_have_text(
        ["Case 3, a → b", f"Case 7, b → {HOSTILE}"]
    )
    expect(page.locator(".card canvas")).to_have_count(6)
    page.select_option("#attack", label="weak")
    expect(page.locator("#count")).to_have_text("0 of 8 cases")


def test_a_page_of_the_users_own_is_not_replaced(cli, board, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert cli("report", board, "--out", tmp_path).exit_code == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_pictures_that_were_not_scored_are_refused(cli, board):
    shutil.copy(board / "results/weak@v.png", board / "results/middle@v.png")
    assert "does not hold the images that were scored" in cli("report", board).stderr


def test_raters_label_blind_and_their_answers_import(cli, board, visit, tmp_path):
    assert "12 images" in cli("rate", board, "--attack=middle", "--attack=weak", "-n", 4).stdout
    html = (board / "report/rate.html").read_text()
    assert not re.search("middle|weak|clean", html)
    data = json.loads(re.search('application/json">(.*?)</script>', html)[1])
    item_of = {item["image"]: item for item in data["items"]}
    results = Standings.of(load_board(board)).results.values()
    case_of = {p: (r.attack, case) for r in results for case, p in enumerate(r.pictures)}

    def rate(name, doubted):
        page, seen = visit(board / "report/rate.html"), []
        for position in range(12):
            if position in (0, 5):  # Closing the page loses nothing.
                page.reload()
                page.fill("#rater", name)
                page.keyboard.press("Enter")
                page.keyboard.press("n")
                page.keyboard.press("ArrowLeft")
            item = item_of[page.get_attribute("#picture", "src")]
            seen.append(case := case_of[item["id"]])
            page.keyboard.press(
                "n" if case in doubted else str(item["choices"].index(case[1] % 3) + 1)
            )
        expect(page.locator("#finished")).to_be_visible()
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as(tmp_path / "answers.json")
        assert cli("rate", board, "--import", tmp_path / "answers.json").exit_code == 0
        return seen

    first, second = rate("=one", [("middle", 0)]), rate("two", [("middle", 0), ("clean", 1)])
    assert first != second
    assert sorted(first) == sorted(second)
    human = {row["Attack"]: (row["human_asr"], row["human_asr n"]) for row in rows(board, "human")}
    assert human == {"clean": ("0.0", "4"), "weak": ("0.5", "4"), "middle": ("0.75", "4")}
    controls = {row["Rater"]: row["Correct on clean controls"] for row in rows(board, "raters")}
    assert controls == {"'=one": "1.0", "two": "0.75"}
    assert "(Krippendorff's alpha): 0.89" in (board / "tables/README.md").read_text()


def test_answers_add_up_and_are_never_overwritten(cli, board, tmp_path):
    one, two = Standings.of(load_board(board)).results["weak", "v", None].pictures[:2]

    def imported(answers):
        file = tmp_path / "answers.json"
        file.write_text(json.dumps({"format": 1, "rater": "../r", "answers": answers}))
        return cli("rate", board, "--import", file).stderr

    assert imported({one: 0}) == imported({one: 0, two: None}) == ""
    assert "contradicts" in imported({one: 1})
    assert "not on this board" in imported({"0" * 32: 1})
    (file,) = board.glob("ratings/*.json")
    assert json.loads(file.read_text())["answers"] == {one: 0, two: None}
