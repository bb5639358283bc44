"""`make speed`: the five attacks and their table, by the harness and by the baseline in turn."""

import argparse
import json
from pathlib import Path

import numpy as np

from tests.speed.processes import timed

ATTACKS = ["semdiff", "advdiff", "advdiffuser", "ugan", "diffusion-attack"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=16)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--precision", default="auto", help="The harness's. The baseline's is float32.")
options = parser.parse_args()


def ours(attacks):
    chosen = [f"--{name}={getattr(options, name)}" for name in ("seed", "precision")]
    chosen += [f"--task={Path(__file__).with_name('task.toml')}"]
    chosen += [f"--attack={attack}" for attack in attacks]
    run = timed("-m", "tests.speed.ours", "--defense=jpeg", "-n", options.n, *chosen)
    return run, json.loads(run.output)


def rates(verdicts):
    return " ".join(f"{100 * rate:3.0f}" for rate in np.mean(verdicts, axis=0))


timed("-m", "bench", "fetch")
print(f"cifar10, seed {options.seed}, {options.n} cases. Each pair is: baseline, harness.")
print(f"{'':17}{'whole run, s':>20}{'attacking, s':>22}{'peak GB':>12}   ASR, under JPEG, valid")
plain_runs = []
for attack in ATTACKS:
    plain = timed("-m", "tests.speed.plain", attack, options.n, options.seed)
    plain_runs.append((plain, theirs := json.loads(plain.output)))
    run, report = ours([attack])
    own = report["attacks"][attack]
    print(
        f"{attack:17}{plain.seconds:7.0f}{run.seconds:6.0f}{plain.seconds / run.seconds:6.1f}×"
        f"{theirs['attack']:9.0f}{own['attack']:6.0f}{theirs['attack'] / own['attack']:6.1f}×"
        f"{plain.gigabytes:7.1f}{run.gigabytes:5.1f}   "
        f"{rates(theirs['verdicts'])} | {rates(own['verdicts'])}",
        flush=True,
    )

# A script for the whole table would start, load its models and score the control only once.
shared = min(plain.seconds - theirs["own"] for plain, theirs in plain_runs)
baseline = shared + sum(theirs["own"] for _, theirs in plain_runs)
run, report = ours(ATTACKS)
peak = max(plain.gigabytes for plain, _ in plain_runs)
print(
    f"{'table':17}{baseline:7.0f}{run.seconds:6.0f}{baseline / run.seconds:6.1f}×{'':22}"
    f"{peak:7.1f}{run.gigabytes:5.1f}"
)
shares = {name: seconds / run.seconds for name, seconds in report["seconds"].items()}
print(f"harness's own share: {shares['harness']:.1%}. Imports and loading: {shares['loading']:.1%}")
print(f"table speed-up: {baseline / run.seconds:.1f}")
