"""Tables from stored results."""

import csv
import json
import os
import shutil
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.boards.synthetic import save_board

ROOT = Path(__file__).parent.parent.parent
RATES = {"weak": 0.3, "strong": 0.9, "close": 0.89}
NAMES = ["<b>x</b>", "a|b", "_under_score_", "100%", "=1+1", "[1] a&b #2 {c} $d$ ~e^ \\f"]


def rows(board, name):
    with (board / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def board(tmp_path):
    return save_board(tmp_path / "leaderboards" / "b", RATES, ["jpeg"])


def test_attacks_are_ranked_by_valid_asr_with_ties(cli, board):
    assert cli("leaderboard", board).exit_code == 0
    table = [
        (r["Rank"], r["Attack"], r["Valid ASR"], r["Valid ASR mark"])
        for r in rows(board, "ranking")
    ]
    assert table == [
        ("1=", "strong", "0.675", "best"),
        ("1=", "close", "0.67", "tied"),
        ("3", "weak", "0.225", ""),
        ("", "clean", "0.0", ""),
    ]
    assert "have not been audited" in (board / "tables/README.md").read_text()


def test_the_score_is_valid_asr_averaged_over_the_named_defenses(cli, board):
    with (board / "board.toml").open("a") as file:
        # Boards of 0.2.0 may name a floor, and must still open.
        file.write('ranked_under = ["none", "jpeg"]\nfloor = "weak"')
    assert cli("leaderboard", board).exit_code == 0
    # Under JPEG each attack keeps the first half of its successes, of which 3 in 4 are valid.
    table = [(r["Attack"], float(r["Score"]), r["Unbeaten"]) for r in rows(board, "ranking")]
    assert table == [
        ("strong", (135 + 68) / 400, "yes"),
        ("close", (134 + 67) / 400, ""),
        ("weak", (45 + 23) / 400, "yes"),
        ("clean", 0, ""),
    ]


def test_defenses_are_ranked_by_their_worst_case_once_an_attack_has_adapted(cli, tmp_path):
    board = save_board(tmp_path / "b", RATES, ["x", "y"], extra='adaptive.weak = ["y"]')
    cli("leaderboard", board)
    # Under y, `strong` breaks the first 60 cases, as does adaptive `weak`. The judges keep 45.
    table = [
        (r["Rank"], r["Defense"], r["Worst-case valid ASR"]) for r in rows(board, "robustness")
    ]
    assert table == [("1", "y", "0.225"), ("2", "none", "0.675"), ("", "x", "0.34")]


def test_an_attack_that_only_adapts_counts_in_the_worst_case_and_is_not_ranked(cli, tmp_path):
    board = save_board(tmp_path / "b", RATES | {"extra": 1}, ["x"], extra='adaptive.extra = ["x"]')
    settings = board / "board.toml"
    settings.write_text(settings.read_text().replace(', "extra"]', "]"))
    cli("leaderboard", board)
    worst = {row["Defense"]: row["Worst-case valid ASR"] for row in rows(board, "robustness")}
    assert worst == {"none": "0.675", "x": "0.75"}
    assert "extra" not in [row["Attack"] for row in rows(board, "ranking")]


def test_fid_and_controls_are_never_marked(cli, board):
    cli("leaderboard", board)
    assert [row["KID mark"] for row in rows(board, "quality")] == ["best", "tied", "", ""]
    assert not any(row["FID mark"] for row in rows(board, "quality"))


def test_check_fails_on_a_changed_verdict_and_writes_nothing(cli, board):
    cli("leaderboard", board)
    assert cli("leaderboard", board, "--check").exit_code == 0
    file, before = board / "results/weak@v.json", rows(board, "ranking")
    file.write_text(file.read_text().replace('"success": "1', '"success": "0', 1))
    stale = cli("leaderboard", board, "--check")
    assert (stale.exit_code, rows(board, "ranking")) == (1, before)
    assert "ranking.csv is stale" in stale.stderr


def test_a_missing_result_reads_not_run(cli, board):
    (board / "results/weak@v.json").unlink()
    assert "weak against v" in cli("leaderboard", board).stderr
    assert "| weak | not run | not run |" in (board / "tables/README.md").read_text()


def test_only_its_own_stale_tables_are_removed(cli, board):
    cli("leaderboard", board)
    (board / "tables/mine.tex").touch()
    file = board / "board.toml"
    file.write_text(file.read_text().replace('["jpeg"]', "[]"))
    cli("leaderboard", board)
    assert {f.stem for f in board.glob("tables/*.tex")} == {"ranking", "quality", "mine"}


def test_the_readme_gets_the_ranking_between_its_comments(cli, board, tmp_path):
    (tmp_path / "README.md").write_text("above\n<!-- board: b -->\nold\n<!-- /board -->\nbelow\n")
    cli("leaderboard", board)
    lines = (tmp_path / "README.md").read_text().splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("above", "below", 10)
    assert lines[4].startswith("| 1= | strong | **67.5%**")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"margin": 2.0', '"margin": 1.0', "differs from that of clean against v in 'margin'"),
        ('"seed": 0', '"seed": 1', "board.toml in 'seed'"),
        ('"format": 1', '"format": 2', "not a results file"),
        ('"valid": "1', '"valid": "', "n cases"),
        ('"attack": "weak"', '"attack": "other"', "holds other"),
        ('".3f"', '"999999999f"', "number_format"),
        ("{", "", "not a results file"),
    ],
)
def test_results_that_do_not_belong_are_refused(cli, board, old, new, message):
    file = board / "results/weak@v.json"
    file.write_text(file.read_text().replace(old, new, 1))
    result = cli("leaderboard", board)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("atacks = []", "Did you mean 'attacks'"),
        ('adaptive.weak = ["jpg"]', "Did you mean 'jpeg'"),
        ('ranked_under = ["median"]', "Unknown defense of this board"),
        ('metrics = "all"', "name each one"),
        ("n = 3", "not valid UTF-8 TOML"),
    ],
)
def test_mistakes_in_a_board_are_named(cli, tmp_path, line, message):
    board = save_board(tmp_path / "b", RATES, ["jpeg"])
    (board / "board.toml").write_text((board / "board.toml").read_text() + line)
    assert message in cli("leaderboard", board).stderr


@pytest.mark.programs
def test_names_stay_text_and_the_latex_compiles(cli, tmp_path):
    renamed = f"title = {json.dumps(NAMES[0])}\nnames.v = {json.dumps(NAMES[5])}"
    board = save_board(tmp_path / "b", dict.fromkeys(NAMES, 0.5), NAMES[:5], extra=renamed)
    cli("leaderboard", board)
    assert [row["Attack"] for row in rows(board, "defenses")][:6] == [
        *NAMES[:4], "'=1+1", NAMES[5],
    ]  # fmt: skip
    assert "'=1+1" in rows(board, "defenses")[0]

    html = MarkdownIt("commonmark").enable("table").render((board / "tables/README.md").read_text())
    assert "<b>" not in html
    assert all(f"<td>{name}</td>" in unescape(html) for name in NAMES)

    text = compiled(tmp_path, [*board.glob("tables/*.tex"), *ROOT.glob("leaderboards/**/*.tex")])
    # This font draws an underscore as a rule, and tilde and caret as accents.
    for name in ("<b>x</b>", "a|b", "100%", "=1+1", "[1] a&b #2 {c} $d$"):
        assert name in text


@pytest.mark.programs
def test_the_latex_of_a_run_compiles(cli, task_file, tmp_path):
    table = cli("run", "--task", task_file, "--attack=fgsm", "--defense=jpeg", "--format=latex")
    (tmp_path / "run.tex").write_text(table.stdout)
    assert "fgsm" in compiled(tmp_path, [tmp_path / "run.tex"])


def compiled(folder, tables):
    body = "".join(f"{table.read_text()}\\clearpage\n" for table in tables)
    (folder / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
        f"{body}\\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    latex = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert latex.returncode == 0, latex.stdout[-2000:]
    return subprocess.check_output(["pdftotext", "-layout", folder / "paper.pdf", "-"], text=True)


def test_the_committed_tables_come_back_byte_for_byte_with_no_torch_or_cache(tmp_path, cache):
    ignore = shutil.ignore_patterns("tables", "report")
    shutil.copytree(ROOT / "leaderboards", tmp_path / "leaderboards", ignore=ignore)
    finished = subprocess.run(
        [sys.executable, "-m", "bench", "leaderboard"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "bench.boards.publish" in finished.stderr
    assert "torch" not in finished.stderr
    assert not cache.exists()
    made, committed = (
        {file.relative_to(root): file.read_bytes() for file in root.glob("leaderboards/*/tables/*")}
        for root in (tmp_path, ROOT)
    )
    assert made == committed != {}
