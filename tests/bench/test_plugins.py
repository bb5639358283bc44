"""Other people's plugins: installed, loose in a file, broken, and put through `bench check`."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import bench

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
DIM = """
import bench

class Dim(bench.Attack):
    factor: float = 0.5

    def generate(self, cases, context):
        return cases.clean * self.factor
"""


def command(shell, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "bench", *map(str, arguments)],
        env=shell.environment,
        capture_output=True,
        text=True,
    )


def test_the_example_installs_and_gets_onto_a_board(shell, task_file, tmp_path, cli):
    assert len((EXAMPLES / "tint_plugin/attack.py").read_text().splitlines()) < 30
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-build-isolation", "--target"]
    subprocess.run([*pip, shell.folder, shutil.copytree(EXAMPLES, tmp_path / "copy")], check=True)
    (tmp_path / "board.toml").write_text(f"""
        task = '{task_file}'
        n = 4
        victims = ["first"]
        attacks = ["tint", "fgsm"]
        defenses = ["grey"]
        metrics = ["confident_asr"]
    """)

    def update():
        finished = command(shell, "leaderboard", tmp_path, "--run")
        assert finished.returncode == 0, finished.stderr
        return re.findall(r"^Running (\S+)", finished.stderr, re.M)

    assert update() == ["clean", "tint", "fgsm"]
    page = (tmp_path / "tables/README.md").read_text()
    assert all(text in page for text in ("| tint |", "grey ↑", "confident_asr ↑", "example 1.0"))
    assert "not run" not in page
    assert cli("leaderboard", tmp_path, "--check").exit_code == 0, "it needs no plugin"

    source = shell.folder / "tint_plugin/attack.py"
    source.write_text(source.read_text().replace("0.005", "0.004"))
    assert shell.rows(shell.start("--attack", "tint"))["tint", "none"]["generated"] == 4


def test_broken_plugins_and_used_names_are_reported_and_break_nothing(shell):
    shell.install(
        {
            "dim": "sound:Dim",
            "pgd": "sound:Dim",
            "all": "sound:Dim",
            "absent": "nowhere:Attack",
            "exits": "exits:Attack",
            "typo": "typo:Attack",
            "faulty": "faulty:Faulty",
        },
        sound=DIM,
        exits="raise SystemExit(3)",
        typo="def (",
        faulty=f"{DIM}\nclass Faulty(Dim):\n    def uses(self): return 1 / 0",
    )
    listed = command(shell, "list", "attacks").stdout
    assert re.search(r"dim .*\[from outside\]\n +factor = 0.5", listed)
    assert "outside also registers the attack 'pgd', which belongs to uae-bench" in listed
    assert listed.count("Unavailable.") == 5

    rows = shell.rows(shell.start("--attack", "all", "-n", 2))
    assert rows["pgd", "none"]["metrics"]["cost"]["value"] > 0, "the built-in keeps its name"
    assert ("dim", "none") in rows
    assert all(
        f"Leaving out {name}" in shell.errors for name in ("absent", "exits", "typo", "faulty")
    )
    assert "also registers the attack 'pgd'" in shell.errors


def test_a_file_is_keyed_by_its_source_and_its_neighbours_and_not_its_path(shell, tmp_path):
    def generated(folder, helper):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "attacks.py").write_text(f"import helper\n{DIM}")
        (tmp_path / folder / "helper.py").write_text(helper)
        spec = f"{tmp_path / folder}/attacks.py:Dim:factor=1/4"
        return shell.rows(shell.start("--attack", spec))[spec, "none"]["generated"]

    assert [generated("a", "x = 1"), generated("b c", "x = 1"), generated("a", "x = 2")] == [
        4,
        0,
        4,
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine.py", "mine.py:Name"),
        ("yours.py:Dim", "does not exist"),
        ("mine.py:Din", "has no attribute 'Din'"),
        ("mine.py:bench", "must subclass bench.Attack"),
        ("mine.py:Dim:factr=1", "Did you mean 'factor'"),
        ("shadowed.py:Dim", "in place of"),
    ],
)
def test_mistakes_with_a_file_are_named(run, tmp_path, name, message):
    (tmp_path / "mine.py").write_text(DIM)
    (tmp_path / "shadowed.py").write_text(f"import json\n{DIM}")
    (tmp_path / "json.py").touch()
    with pytest.raises(bench.BenchError, match=message):
        run(f"{tmp_path}/{name}")


@pytest.mark.parametrize(
    "name",
    [
        *("semdiff", "advdiff", "advdiffuser", "ugan", "diffusion-attack", "pgd"),
        *("jpeg", "feature-squeezing", "diffpure", "asr", "kid", "auroc"),
        *("attack.py:Tint", "defense.py:Grey", "metric.py:ConfidentAsr"),
    ],
)
def test_sound_plugins_pass_the_check(cli, task_file, monkeypatch, name):
    monkeypatch.chdir(EXAMPLES / "tint_plugin")
    result = cli("check", name, "--task", task_file)
    assert (result.exit_code, result.stdout.count("  ok ") >= 3) == (0, True), result.output


ATTACK = "class Bad(bench.Attack):\n def generate(self, cases, context):\n"
DEFENSE = "class Bad(bench.Transform):\n def transform(self, images, context):\n"
METRIC = "class Bad(bench.Metric):\n def measure(self, outcomes):\n"
FAULTS = {
    "in [0, 1]": (ATTACK, "return cases.clean * 255"),
    "same images twice": (ATTACK, "return cases.clean * torch.tensor(next(COUNT) % 2)"),
    "alone as in a batch": (ATTACK, "return torch.rand_like(cases.clean)"),
    "leaves the victim": (
        ATTACK,
        "next(context.victim.parameters()).mul_(0.9)\nreturn cases.clean",
    ),
    "different images": (ATTACK, "return torch.zeros_like(cases.clean)"),
    "targeted and untargeted": (ATTACK, "cases.target.sum()\nreturn cases.clean"),
    "declares any randomness": (DEFENSE, "return torch.rand_like(images)"),
    "leaves its input": (DEFENSE, "return images.mul_(0.5)"),
    "same verdict twice": (DEFENSE, "return images / len(images)"),
    "passes a gradient": (
        "class Bad(bench.Defense):\n def defend(self, classifier, context):\n",
        "return lambda images: classifier(images.round())",
    ),
    "inside its interval": (METRIC, "return bench.Estimate(2, 0, 1, 1)"),
    "single case": (METRIC, "return bench.Estimate(1 / (len(outcomes) - 1), None, None, 1)"),
    "order of the cases": (METRIC, "return bench.Estimate(outcomes[0].case, None, None, 1)"),
}


@pytest.mark.parametrize("rule", FAULTS)
def test_each_check_catches_its_fault(cli, task_file, tmp_path, rule):
    head, body = FAULTS[rule]
    preamble = "import bench, itertools, torch\nCOUNT = itertools.count()\n"
    (tmp_path / "bad.py").write_text(preamble + head + textwrap.indent(body, "  "))
    result = cli("check", f"{tmp_path}/bad.py:Bad", "--task", task_file)
    assert result.exit_code == 1
    assert re.search(f"FAIL .*{re.escape(rule)}", result.stdout), result.output
