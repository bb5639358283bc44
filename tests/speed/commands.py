"""Times commands on a small and a large input, with tiny networks so that the harness shows."""

import shlex
import tempfile
from pathlib import Path

from tests.speed.processes import timed

SIZES = (16, 1000)

# In a process of its own, because a child's peak memory starts at its parent's.
INPUTS = """
import pathlib, sys
from tests import tiny

folder, n = pathlib.Path(sys.argv[1]), int(sys.argv[2])
tiny.save_task(folder)
tiny.save_dataset(folder / "data.parquet", n)
tiny.save_photos(folder / "photos", n)
(folder / "board.toml").write_text(
    f'task = "task.toml"\\nn = {n}\\nvictims = "first"\\nattacks = ["pgd", "fgsm"]\\n'
    'defenses = "jpeg"\\nadaptive.auto = "jpeg"'
)
"""

BENCH, RUN = "-m bench", "-m bench run --task task.toml"
COMMANDS = {
    "audit": f"{BENCH} audit --task task.toml --data data.parquet -n N",
    "run, auto, adaptive": f"{RUN} --attack auto --defense jpeg --adaptive -n N",
    "run, real images": f"{RUN}:path=data.parquet --attack semdiff -n N",
    "run, transfer": f"{RUN}:path=photos --attack tmdi --transfer -n N",
    "leaderboard --run": f"{BENCH} leaderboard . --run",
    "bench.leaderboard": """-c 'import bench; bench.leaderboard(".").tables()'""",
    "bench.score": """-c 'import bench; bench.score("photos", "photos", "l2")'""",
    "bench.audit": """-c 'import bench; bench.audit("task.toml", data="photos", n=N)'""",
    "train gan": f"{BENCH} train gan --task task.toml --data data.parquet --steps 10 --force",
    "train judge": f"{BENCH} train judge --task task.toml --data data.parquet -n N --force",
}

with tempfile.TemporaryDirectory() as root:
    folders = {n: Path(root) / str(n) for n in SIZES}
    for n, folder in folders.items():
        folder.mkdir()
        timed("-c", INPUTS, folder, n)
    print(f"{'':22}" + "".join(f"{f'{n} images':>12}{'again':>9}{'peak':>9}" for n in SIZES))
    for number, (name, command) in enumerate(COMMANDS.items()):
        line = f"{name:22}"
        for n, folder in folders.items():
            arguments, cache = shlex.split(command.replace("N", str(n))), folder / f"cache-{number}"
            first, again = (timed(*arguments, cache=cache, folder=folder) for _ in range(2))
            line += f"{first.seconds:10.1f} s{again.seconds:7.1f} s{first.gigabytes:6.2f} GB"
        print(line, flush=True)
