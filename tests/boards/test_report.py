"""The report, in headless Chromium."""

import json
import shutil

from playwright.sync_api import expect

from tests.boards.synthetic import HOSTILE, save_board


def test_the_report_sorts_and_filters(cli, shown_board, visit):
    written = cli("report", shown_board).stdout
    assert all(f"{n}.pdf" in written for n in ("defenses", "success-quality", "success-cost"))
    page = visit(shown_board / "report/index.html")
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


def test_a_page_of_the_users_own_is_not_replaced(cli, shown_board, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert cli("report", shown_board, "--out", tmp_path).exit_code == 2
    assert (tmp_path / "index.html").read_text() == "mine"


def test_pictures_that_were_not_scored_are_refused(cli, shown_board):
    shutil.copy(shown_board / "results/weak@v.png", shown_board / "results/middle@v.png")
    assert "does not hold the images that were scored" in cli("report", shown_board).stderr


def test_swept_values_sort_as_numbers(cli, visit, tmp_path):
    sweep = 'sweeps = [{ attack = "a", parameter = "size", values = [0.5, 0.05, 10, 0.25] }]'
    board = save_board(tmp_path / "b", {"a": 0.5}, extra=sweep)
    cli("report", board)
    page = visit(board / "report/index.html")
    page.locator("#sweep-1").get_by_role("button", name="size").click()
    expect(page.locator("#sweep-1 td.name")).to_have_text(["0.05", "0.25", "0.5", "10"])


def test_the_gallery_tells_rejected_from_unfooled_and_enlarges(cli, shown_board, visit):
    file = shown_board / "results/weak@v.json"
    result = json.loads(file.read_text())
    result["cells"][1]["rejected"] = "001" + "0" * 197
    file.write_text(json.dumps(result))
    cli("report", shown_board)
    page = visit(shown_board / "report/index.html")
    page.select_option("#attack", label="weak")
    page.select_option("#place", index=1)
    cases = page.locator("#cards .card p:first-of-type")
    for verdict, expected in {"rejected": ["Case 2"], "any-invalid": ["Case 3", "Case 7"]}.items():
        page.select_option("#verdict", verdict)
        expect(cases).to_have_count(len(expected))
        expect(cases).to_contain_text(expected)
    page.select_option("#attack", label="middle")
    expect(page.locator("#place")).to_have_value("v, defense: none")

    page.locator("#cards .card").first.press("Enter")
    expect(page.locator("#enlarged canvas")).to_have_count(3)
    assert page.locator("#enlarged canvas").first.bounding_box()["width"] >= 230
