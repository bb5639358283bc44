"""Both pages as a reader and a rater meet them, on the cifar10 board and on photographs."""

import json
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
    expect(answers.first).to_contain_text("by valid ASR")
    assert fits_the_screen(report)
    assert report.locator(".wrapping").bounding_box()["width"] <= report.viewport_size["width"]
    for text in ("feature-squeezing", "quality = 75", "eps = 8/255"):
        expect(report.locator(".wrapping")).to_contain_text(text)
    expect(report.locator(".glossary")).to_contain_text("Kernel Inception distance")
    # A plot that is not scaled down keeps its text readable.
    assert report.evaluate("[...document.images].every(i => i.width >= i.naturalWidth - 1)")


def test_the_glossary_spells_out_the_short_names_of_defenses(visit, tmp_path):
    page = visit(bench.leaderboard(BOARDS / "cifar10", cache=tmp_path).report(tmp_path / "report"))
    for short, name in {"FS": "feature-squeezing", "AT": "adversarial-training"}.items():
        expect(page.locator(f".glossary dt:text-is('{short}') + dd")).to_contain_text(name)


def test_a_table_keeps_its_row_names_and_its_accuracy_row(report):
    report.get_by_role("link", name="Valid ASR under each defense").click()
    table = report.locator("#defenses-valid")
    table.evaluate("table => table.parentElement.scrollLeft = 9999")
    expect(table.locator("td.name").first).to_be_in_viewport(ratio=0.9)
    for _ in ("down", "up"):
        table.get_by_role("button", name="jpeg").press("Enter")
        expect(table.locator("td.name").last).to_have_text("Accuracy on clean images")


def test_every_link_leads_to_its_heading(report):
    links = report.locator("nav a").all()
    assert len(links) == report.locator("h2").count()
    for link in links:
        link.click()
        expect(report.locator("h2:target")).to_have_text(link.inner_text())
        expect(report.locator("h2:target")).to_be_in_viewport()


def test_the_pinned_column_is_the_one_that_names_the_rows(report):
    for table, heading in {"ranking": "Attack", "robustness": "Defense", "judges": "Probe"}.items():
        expect(report.locator(f"#{table} th.name")).to_have_text(heading)


def test_a_sweep_sorts_by_number(board, visit, tmp_path):
    if "sweeps" not in (board / "board.toml").read_text():
        board = BOARDS / "cifar10-semdiff"
    page = visit(bench.leaderboard(board, cache=tmp_path / "cache").report(tmp_path / "report"))
    table = page.locator("table[id^=sweep]").last
    for descending in (False, True):
        table.locator("th.name button").click()
        values = [float(text) for text in table.locator("td.name").all_inner_texts()]
        assert len(values) > 2
        assert values == sorted(values, reverse=descending)


def test_the_gallery_shows_the_stored_verdicts_and_enlarges(board, report):
    standings = Standings.of(load_board(board))
    result = standings.results["fgsm", standings.board.victims[0], None]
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
    captions = report.locator("#enlarged figcaption")
    expect(captions).to_contain_text(["clean", "attacked", "difference, at most"])
    expect(report.locator("#enlarged").get_by_text("Judges:")).to_be_in_viewport(ratio=1)
    expect(report.locator("#enlarged canvas").first).to_be_in_viewport(ratio=1)
    assert report.locator("#enlarged canvas").first.bounding_box()["width"] >= 230
    assert fits_the_screen(report)


def test_no_answer_is_lost_to_a_second_tab_or_a_reload(board, visit, tmp_path):
    one, two = (start(visit(board / "report/rate.html"), name) for name in ("Ada", "ada"))
    expect(one.locator("#picture")).to_be_in_viewport(ratio=1)
    assert one.locator("#picture").evaluate("image => image.width >= image.naturalWidth")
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

    file = json.loads((tmp_path / "answers.json").read_text())
    for label in (99, -1):
        (tmp_path / "answers.json").write_text(json.dumps(file | {"answers": {rated[0]: label}}))
        assert "does not offer" in cli(*again, "--replace").stderr


def test_the_raters_of_one_attack_meet_only_it_and_the_clean_images(board, visit, cli, tmp_path):
    page = tmp_path / "rate.html"
    options = ("--attack=fgsm", "-n", 3, "--out", page, "--cache", board.with_name("cache"))
    assert "With 2, each image is rated once" in cli("rate", board, *options).stdout
    rated = set()
    for number in (1, 2):
        tab = start(visit(page), f"rater {number}", number)
        for _ in range(3):
            tab.keyboard.press("n")
        rated |= set(saved(tab, tmp_path / "answers.json"))
    standings = Standings.of(load_board(board))
    sets = (standings.results[a, standings.board.victims[0], None] for a in ("clean", "fgsm"))
    assert rated == {picture for result in sets for picture in result.pictures[:3]}
