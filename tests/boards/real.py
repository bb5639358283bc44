"""A board of 299 px photographs, run through the real pipeline with tiny networks."""

from pathlib import Path

from PIL import Image, ImageOps
from skimage import data

import bench

PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png"]

BOARD = """
description = "From /a_folder_whose_name_has_nowhere_to_break_and_is_wider_than_a_phone."
task = "{album}:path=scored,size=299"
data = "other"
n = 10
victims = ["first"]
attacks = ["pgd:eps=16/255", "fgsm"]
defenses = ["jpeg", "feature-squeezing"]
metrics = ["kid", "cost"]
sweeps = [{{ attack = "fgsm", parameter = "eps", values = [0.5, 0.05, 0.25] }}]
"""


def save_photographs(folder, angles):
    """The public photographs that come with scikit-image, each turned by these angles."""
    folder.mkdir(parents=True)
    lines = ["file,label,target"]
    for angle in angles:
        for name in PHOTOGRAPHS:
            picture = Image.open(Path(data.data_dir) / name).convert("RGB")
            number = len(lines) - 1
            ImageOps.fit(picture, (299, 299)).rotate(angle).save(folder / f"{number}.png")
            lines.append(f"{number}.png,{number % 3},{(number + 1) % 3}")
    (folder / "labels.csv").write_text("\n".join(lines))


def run_photograph_board(folder, task_file, cache):
    save_photographs(folder / "scored", (0, 90))
    save_photographs(folder / "other", range(100, 340, 30))
    (folder / "board.toml").write_text(BOARD.format(album=task_file.with_name("album.toml")))
    bench.leaderboard(folder, run=True, device="cpu", precision="float32", cache=cache)
    return folder
