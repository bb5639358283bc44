"""A board's commands lose nothing of the user's."""

import json

import pytest

from bench import escaping
from tests.boards.synthetic import save_board
from tests.boards.test_tables import RATES, compiled

OPENING, CLOSING = "<!-- board: b -->", "<!-- /board -->"


@pytest.fixture
def board(tmp_path):
    return save_board(tmp_path / "leaderboards" / "b", RATES, ["jpeg"], gallery=2)


@pytest.mark.parametrize(
    "text",
    [
        f"{OPENING}\nmine\n<!-- board: other -->\n{CLOSING}",
        f"{OPENING}\nmine\n{OPENING}\n{CLOSING}",
        f"{CLOSING}\n{OPENING}\nmine",
        f"{OPENING}\n{CLOSING}\nmine\n{CLOSING}",
    ],
)
def test_markers_that_do_not_pair_up_change_nothing(cli, board, tmp_path, text):
    (tmp_path / "README.md").write_text(text)
    result = cli("leaderboard", board)
    assert (result.exit_code, "has no partner" in result.stderr) == (2, True)
    assert (tmp_path / "README.md").read_text() == text
    assert not (board / "tables").exists()


def test_a_readme_keeps_its_link_its_bytes_and_the_markers_that_it_quotes(cli, board, tmp_path):
    quoted = f"Write `{OPENING}`, then `{CLOSING}`:\n```md\n{OPENING}\nmine\n{CLOSING}\n```\ncafé\n"
    before = f"{quoted}{OPENING}".replace("\n", "\r\n").encode("cp1252")
    (target := tmp_path / "index.md").write_bytes(before + f"old{CLOSING}end".encode())
    (tmp_path / "README.md").symlink_to("index.md")
    assert cli("leaderboard", board).exit_code == 0
    assert (tmp_path / "README.md").is_symlink()
    assert target.read_bytes().startswith(before + b"\r\n| Rank")
    assert target.read_bytes().endswith(f"|\r\n{CLOSING}end".encode())
    assert cli("leaderboard", board, "--check").exit_code == 0


@pytest.mark.parametrize(
    ("name", "code"), [("README.md", 2), ("ranking.csv", 2), ("quality.tex", 2), ("human.csv", 0)]
)
def test_a_users_file_among_the_tables_stays(cli, board, name, code):
    (board / "tables").mkdir()
    (board / "tables" / name).write_text("mine")
    assert cli("leaderboard", board).exit_code == code
    assert (board / "tables" / name).read_text() == "mine"


def test_a_page_replaces_only_its_own_kind(cli, board, tmp_path):
    (tmp_path / "defenses.pdf").write_text("mine")
    assert cli("report", board, "--out", tmp_path).exit_code == 2
    assert (tmp_path / "defenses.pdf").read_text() == "mine"
    cli("report", board)
    before = (report := board / "report/index.html").read_bytes()
    assert cli("rate", board, "--out", report).exit_code == 2
    assert report.read_bytes() == before
    assert [cli("rate", board).exit_code for _ in range(2)] == [0, 0]


@pytest.mark.programs
def test_symbols_compile_and_any_other_character_is_named(cli, tmp_path):
    latin = "".join(c for c in map(chr, range(0xA1, 0x2200)) if not escaping.beyond_pdflatex(c))
    (tmp_path / "all.tex").write_text(
        escaping.for_latex(
            " ".join([*escaping._LATEX, *latin, "ℓ∞ L₂² 𝜀 e\N{COMBINING ACUTE ACCENT}"])
        )
    )
    assert "ℓ∞" in compiled(tmp_path, [tmp_path / "all.tex"])

    board = save_board(tmp_path / "b", RATES, extra=f"names.weak = {json.dumps('ℓ∞ 攻')}")
    assert cli("leaderboard", board).stderr.count("pdflatex cannot set") == 1
    assert r"$\ell$$\infty$ 攻" in (board / "tables/ranking.tex").read_text()
