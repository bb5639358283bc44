"""The rating page, in headless Chromium, and the import of its answers."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.boards.board import load_board
from bench.boards.standings import Standings
from tests.boards.test_tables import rows

BOARDS = Path(__file__).parent.parent.parent / "leaderboards"


def data_of(file):
    return json.loads(re.search('application/json">(.*?)</script>', file.read_text())[1])


def start(page, name, number=""):
    page.fill("#rater", name)
    page.fill("#number", str(number))
    page.keyboard.press("Enter")
    return page


def saved(page, file):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(file)
    return json.loads(file.read_text())["answers"]


@pytest.fixture
def rating_page(cli, shown_board):
    printed = cli("rate", shown_board, "--attack=middle", "--attack=weak", "-n", 6).stdout
    assert "6 cases in 3 versions" in printed
    return shown_board / "report/rate.html"


def test_three_raters_see_each_image_once_and_no_case_twice(
    cli, shown_board, rating_page, visit, tmp_path
):
    assert not re.search("middle|weak|clean", rating_page.read_text())
    results = Standings.of(load_board(shown_board)).results.values()
    origin = {p: (r.attack, case) for r in results for case, p in enumerate(r.pictures)}
    cases = data_of(rating_page)["cases"]
    shown = {v["image"]: (origin[v["id"]], c["choices"]) for c in cases for v in c["versions"]}

    everything = []
    for number, name in enumerate(["=one", "two", "three"], 1):
        page, seen = start(visit(rating_page), name, number), []
        for _ in range(6):
            image, choices = shown[page.get_attribute("#picture", "src")]
            seen.append(image)
            doubted = image in [("middle", 0), ("clean", 1)]
            page.keyboard.press("n" if doubted else str(choices.index(image[1] % 3) + 1))
        expect(page.locator("#finished")).to_be_visible()
        assert sorted(case for _, case in seen) == list(range(6))
        assert Counter(attack for attack, _ in seen) == {"clean": 2, "weak": 2, "middle": 2}
        everything += seen
        saved(page, tmp_path / "answers.json")
        assert cli("rate", shown_board, "--import", tmp_path / "answers.json").exit_code == 0

    assert len(set(everything)) == 18
    human = {row["Attack"]: float(row["human_asr"]) for row in rows(shown_board, "human")}
    assert human == pytest.approx({"clean": 0, "weak": 2 / 6, "middle": 5 / 6}, abs=1e-5)
    controls = {r["Rater"]: r["Correct on clean controls"] for r in rows(shown_board, "raters")}
    assert (sorted(controls.values()), "'=one" in controls) == (["0.5", "1.0", "1.0"], True)


def test_an_attack_is_shown_with_its_own_control_alone(cli, tmp_path):
    for attack, versions in (("semdiff", 2), ("ugan", 3)):
        page = cli("rate", BOARDS / "cifar10", "--attack", attack, "--out", tmp_path / "rate.html")
        assert f"in {versions} versions" in page.stdout


def test_answers_add_up_and_change_only_when_asked(cli, shown_board, tmp_path):
    one, two = Standings.of(load_board(shown_board)).results["weak", "v", None].pictures[:2]

    def imported(answers, *options, rater="../r"):
        file = tmp_path / "answers.json"
        file.write_text(json.dumps({"format": 1, "rater": rater, "answers": answers}))
        return cli("rate", shown_board, "--import", file, *options).stderr

    assert imported({one: 0}) == imported({one: 0, two: None}) == ""
    assert "add --replace" in imported({one: 1})
    assert "not on this board" in imported({"0" * 32: 1})
    assert all("does not offer" in imported({one: label}, "--replace") for label in (99, -1))
    assert imported({one: 1}, "--replace") == ""
    (file,) = shown_board.glob("ratings/*.json")
    assert json.loads(file.read_text())["answers"] == {one: 1, two: None}

    # By hand, from the labels (1, 1) and (none, 2): 1 − 3 × 2 / 10.
    imported({one: 1, two: 2}, rater="other")
    assert "(Krippendorff's alpha): 0.40" in (shown_board / "tables/README.md").read_text()
