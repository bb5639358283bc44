"""`pgd` and `tmdi` at 299 px beside torchattacks: whole commands, at equal steps."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.speed.comparison import Comparison
from tests.speed.processes import bench_rows, timed

STEPS = 20
GOALS = {"float32": 1.5, "bfloat16": 2.5}


def save_pictures(folder, n):
    """Smooth random pictures. At equal steps, the time does not depend on what they show."""
    folder.mkdir()
    random, lines = np.random.default_rng(0), ["file,label,target"]
    for number in range(n):
        coarse = Image.fromarray(random.integers(0, 256, (24, 24, 3), dtype=np.uint8))
        coarse.resize((299, 299), Image.Resampling.BICUBIC).save(folder / f"{number}.png")
        lines.append(f"{number}.png,{number % 500},{500 + number % 500}")
    (folder / "labels.csv").write_text("\n".join(lines))


def comparisons(n, precisions):
    with tempfile.TemporaryDirectory() as name:
        save_pictures(folder := Path(name) / "pictures", n)
        for attack in ("pgd", "tmdi"):
            script = timed("-m", "tests.speed.torchattacks_script", attack, STEPS, folder)
            for precision in precisions:
                run, rows = bench_rows(
                    f"--task=nips17:path={folder},trust_victims=true",
                    f"--attack={attack}:eps=16/255,steps={STEPS}",
                    f"--precision={precision}",
                    "--no-fidelity",
                )
                theirs, ours = float(script.output.split()[-1]), rows[-1]["metrics"]["asr"]["value"]
                yield Comparison(
                    *(f"{attack} at 299 px", "torchattacks", precision),
                    *(script.seconds, run.seconds, GOALS[precision]),
                    f"ASR {theirs:.0%} and {ours:.0%}.",
                )
