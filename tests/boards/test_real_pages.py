"""Both pages as a reader and a rater meet them, on the cifar10 board and on photographs."""

import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect

import bench
from bench.boards.board import load_board
from bench.boards.standings import Standings
from tests.boards.real import run_photograph_board
from tests.boards.test_rating import BOARDS, data_of, saved, start


@pytest.fixture(scope="module", params=["cifar10", "photographs"])
def board(request, task_file, tmp_path_factory):
    """The board's folder, with both pages written in it."""
    folder = tmp_path_factory.mktemp("real") / "board"
    if request.param == "cifar10":
        shutil.copytree(BOARDS / "cifar10", folder, ignore=shutil.ignore_patterns("report"))
    else:
        run_photograph_board(folder, task_file, folder.with_name("cache"))
    opened = bench.leaderboard(folder, cache=folder.with_name("cache"))
    opened.report()
    opened.rating_page(folder / "report/rate.html", ["fgsm"], n=6)
    return folder


@pytest.fixture
def report(board, visit):
    return visit(board / "report/index.html")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_first_screen_has_the_findings_and_every_term_is_explained(report):
    answers = report.locator("#findings dd")
    expect(answers).to_have_count(3)
    expect(answers.last).to_contain_text("The judges keep")
    expect(answers.last).to_be_in_viewport(ratio=1)
    assert fits_the_screen(report)
    for text in ("feature-squeezing", "quality = 75", "eps = 8/255"):
        expect(report.locator(".wrapping")).to_contain_text(text)
    expect(report.locator(".glossary")).to_contain_text("Kernel Inception distance")
    # A plot that is not scaled down keeps its text readable.
    assert report.evaluate("[...document.images].every(i => i.width >= i.naturalWidth - 1)")


def test_a_table_keeps_its_row_names_and_its_accuracy_row(report):
    report.get_by_role("link", name="Valid ASR under each defense").click()
    table = report.locator("#defenses-valid")
    table.evaluate("table => table.parentElement.scrollLeft = 9999")
    expect(table.locator("td.name").first).to_be_in_viewport(ratio=0.9)
    for _ in ("down", "up"):
        table.get_by_role("button", name="jpeg").press("Enter")
        expect(table.locator("td.name").last).to_have_text("Accuracy on clean images")


def test_the_gallery_shows_the_stored_verdicts_and_enlarges(board, report):
    standings = Standings.of(load_board(board))
    result = next(each for each in standings.results.values() if each.attack == "fgsm")
    shown = range(len(result.pictures))
    place, cell = next((i, c) for i, c in enumerate(result.cells) if "squeezing" in c.defense)
    expected = {
        "rejected": [case for case in shown if cell.rejected[case] == "1"],
        "failed": [case for case in shown if cell.rejected[case] == cell.success[case] == "0"],
        "any-invalid": [case for case in shown if result.valid[case] == "0"],
    }
    assert any(expected.values())
    report.select_option("#attack", label=standings.board.name_of("fgsm"))
    report.select_option("#place", index=place)
    for verdict, cases in expected.items():
        report.select_option("#verdict", verdict)
        titles = report.locator("#cards .card p:first-of-type").all_inner_texts()
        assert [title.partition(",")[0] for title in titles] == [f"Case {case}" for case in cases]

    report.select_option("#verdict", "")
    report.select_option("#attack", index=1)
    assert report.locator("#place").evaluate("select => select.selectedIndex") == 0
    report.locator("#cards .card").first.press("Enter")
    expect(report.locator("#enlarged canvas")).to_have_count(3)
    expect(report.locator("#enlarged")).to_contain_text("Judges:")
    assert report.locator("#enlarged canvas").first.bounding_box()["width"] >= 230
    assert fits_the_screen(report)


def test_no_answer_is_lost_to_a_second_tab_or_a_reload(board, visit, tmp_path):
    one, two = (start(visit(board / "report/rate.html"), name) for name in ("Ada", "ada"))
    expect(one.locator("#picture")).to_be_in_viewport(ratio=1)
    expect(one.locator("#choices button").last).to_be_in_viewport(ratio=1)
    for page, count in zip((one, one, two, one), range(1, 5), strict=True):
        page.keyboard.press("1")
        for each in (one, two):
            expect(each.locator("#count")).to_have_text(f"{count} of 6")
    two.reload()
    two.get_by_role("button", name="Go on as Ada: 4 of 6 are saved").click()
    two.keyboard.press("ArrowLeft")
    two.keyboard.press("n")
    assert Counter(saved(two, tmp_path / "answers.json").values())[None] == 1
    expect(one.locator("#count")).to_have_text("4 of 6")


def test_a_double_click_gives_one_answer(board, visit):
    page = visit(board / "report/rate.html")
    page.clock.install(time=0)
    start(page, "Ada").clock.pause_at(60)
    page.locator("#choices button").first.dblclick()
    expect(page.locator("#count")).to_have_text("1 of 6")


def test_two_raters_share_the_versions_and_may_correct_their_files(board, visit, cli, tmp_path):
    cases = data_of(board / "report/rate.html")["cases"]
    case_of = {version["id"]: at for at, case in enumerate(cases) for version in case["versions"]}
    own, rated = shutil.copytree(board, tmp_path / "own"), []
    for number in (1, 2):
        page = start(visit(board / "report/rate.html"), f"rater {number}", number)
        for _ in cases:
            page.keyboard.press("1")
        answers = saved(page, tmp_path / "answers.json")
        assert sorted(case_of[picture] for picture in answers) == list(range(6))
        rated += answers
        assert cli("rate", own, "--import", tmp_path / "answers.json").exit_code == 0
    assert sorted(rated) == sorted(case_of)

    for key in ("ArrowLeft", "n"):
        page.keyboard.press(key)
    saved(page, tmp_path / "answers.json")
    again = ("rate", own, "--import", tmp_path / "answers.json")
    assert [cli(*again).exit_code, cli(*again, "--replace").exit_code] == [2, 0]
