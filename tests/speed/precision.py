"""Whether bfloat16 biases a rate: the same cases in both precisions, by McNemar's exact test."""

import argparse
from contextlib import nullcontext

from scipy.stats import binomtest

import bench
from bench.models.device import Hardware
from tests.speed.widened import WidenedProducts

ATTACKS = ["advdiff", "ugan"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=200)
n = parser.parse_args().n

is_native = Hardware.choose().record()["precision"] == "bfloat16"
with nullcontext() if is_native else WidenedProducts():
    tables = [
        bench.run(ATTACKS, "jpeg", n=n, precision=precision, fidelity=False).cases
        for precision in ("float32", "bfloat16")
    ]
print(f"{'':28}float32 bfloat16  only float32  only bfloat16      p")
for attack in ATTACKS:
    for name, defense, must_be_valid in [
        ("ASR", "none", False),
        ("ASR under JPEG", "jpeg", False),
        ("valid ASR", "none", True),
    ]:
        rows = (cases[(cases.attack == attack) & (cases.defense == defense)] for cases in tables)
        full, half = (
            (each.success & (each.valid | (not must_be_valid))).to_numpy() for each in rows
        )
        lost, gained = int((full & ~half).sum()), int((half & ~full).sum())
        p = binomtest(lost, lost + gained).pvalue if lost + gained else 1
        print(
            f"{attack:9}{name:18}{full.mean():8.1%}{half.mean():9.1%}{lost:14}{gained:15}{p:7.2f}"
        )
