import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from bench import BenchError, progress
from bench.escaping import for_markdown

AWKWARD = "=a_b|<i>%&[red]"


@pytest.fixture
def printed(cli, own_task):
    """A run in some format, with an awkwardly named victim."""
    own_task.write_text(own_task.read_text().replace("victims.first", f'victims."{AWKWARD}"'))
    arguments = ("run", "--task", own_task, "--defense", "jpeg", "--victim", "all", "--format")
    return lambda format_: cli(*arguments, format_).stdout


def test_json_and_csv_hold_the_same_figures(printed):
    rows, metrics = json.loads(printed("json")).values()
    assert [metrics[name]["higher_is_better"] for name in ("asr", "fid")] == [True, False]
    lines = list(csv.DictReader(io.StringIO(printed("csv"))))
    expected = {"task": "tiny", "victim": AWKWARD, "attack": "clean", "defense": "none"}
    assert rows[0].items() >= (expected | {"adaptive": False, "n": 4, "generated": 4}).items()
    assert lines[0]["victim"] == f"'{AWKWARD}"
    for row, line in zip(rows, lines, strict=True):
        asr = row["metrics"]["asr"]
        figures = [float(line[column]) for column in ("asr", "asr_low", "asr_high")]
        assert figures == [asr["value"], asr["low"], asr["high"]]


def test_names_stay_text_in_tables(printed):
    assert AWKWARD in printed("table")
    html = MarkdownIt().enable("table").render(printed("md"))
    assert (html.count("<tr>"), html.count("<td>=a_b|&lt;i&gt;%&amp;[red]</td>")) == (8, 3)
    assert r"=a\_b\textbar{}\textless{}i\textgreater{}\%\&{[}red{]} & clean" in printed("latex")


@given(st.text("a_*[]()<>!`|&#~\\:;", min_size=1))
def test_markdown_renders_any_name_as_itself(text):
    (inline,) = MarkdownIt().enable("strikethrough").parseInline(for_markdown(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", text)]


def test_save_writes_the_scored_images_and_their_labels(run, tmp_path):
    table = run("semdiff", "jpeg", save=tmp_path / "out")
    lines = list(csv.DictReader((tmp_path / "out" / "labels.csv").read_text().splitlines()))
    cases = table.cases.query("attack == 'semdiff' and defense == 'jpeg'")
    assert list(lines[0])[:4] == ["file", "label", "target", "case"]
    assert [int(line["label"]) for line in lines] == list(cases.source)
    assert [line["success:jpeg"] == "True" for line in lines] == list(cases.success)
    assert [float(line["mean_weight"]) for line in lines] == list(cases.mean_weight)
    saved = [np.asarray(Image.open(tmp_path / "out" / line["file"])) for line in lines]
    np.testing.assert_array_equal(saved, table.images("semdiff"))


def test_several_attacks_get_a_subfolder_each(run, tmp_path):
    run(["semdiff", "semdiff:passes=1"], save=tmp_path / "out", n=1)
    folders = {path.parent.name for path in tmp_path.glob("out/*/labels.csv")}
    assert folders == {"clean", "semdiff", "semdiff_passes=1"}


def test_a_log_file_gets_progress_with_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LOG_EVERY_SECONDS", -1)
    with progress.progress("Working", 4) as report:
        report(1)
    output, errors = capsys.readouterr()
    assert output == ""
    assert all(part in errors for part in ("Working", "25%", "left 0:00:0"))


def test_list_shows_parameters_defaults_and_presets(cli):
    assert all(
        name in cli("list").stdout for name in ("semdiff", "jpeg", "valid_asr", "cifar10", "vit")
    )
    assert "passes = 40 (cifar10: 16)" in cli("list", "attacks").stdout


def test_saving_again_adds_cases_but_never_replaces_or_strands_anything(run, tmp_path):
    out = tmp_path / "out"
    run("fgsm", save=out, n=2)
    run("fgsm", "jpeg", save=out, n=3)
    before = {file: file.read_bytes() for file in out.iterdir()}
    assert len(list(out.glob("*.png"))) == 3
    for attack, n in (("mifgsm", 3), ("fgsm", 2)):
        with pytest.raises(BenchError, match="not from this run"):
            run(attack, save=out, n=n)
    assert {file: file.read_bytes() for file in out.iterdir()} == before
    (out / "labels.csv").write_text("my own notes")
    with pytest.raises(BenchError, match=r"labels\.csv is not from this run"):
        run("fgsm", save=out, n=3)
