"""`make speed`: each speed goal, with both sides measured in turn. It needs a quiet machine."""

import argparse
from itertools import chain

from bench.models.device import Hardware
from tests.speed import auto, released, transfer
from tests.speed.comparison import HEADER
from tests.speed.processes import timed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=16)
n = parser.parse_args().n

hardware = Hardware.choose().record()
precisions = ["float32", *{hardware["precision"]} & {"bfloat16"}]
timed("-m", "bench", "fetch", "--victim=timm:resnet50.tv_in1k")
print(f"{n} cases on {hardware['device']}.\n{HEADER}")
with released.installed_release() as release:
    for comparison in chain(
        transfer.comparisons(n, precisions),
        auto.comparisons(n, precisions),
        released.headline(release, precisions),
    ):
        print(comparison, flush=True)
    table = released.table(release, n)
print(f"{table}\ntable speed-up: {table.ratio:.2f}")
