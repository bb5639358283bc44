"""A broken victim stops the run, with its diagnosis, before any attack."""

import numpy as np
import pytest
import torch
from PIL import Image

from bench import BenchError
from tests.models.stand_ins import variant


class Levels(torch.nn.Module):
    """Tells dark, middling and bright images apart."""

    def __init__(self, before=lambda x: x, after=lambda logits: logits):
        super().__init__()
        self.before, self.after = before, after

    def forward(self, images):
        brightness = self.before(images).mean((1, 2, 3))[:, None]
        return self.after(-50 * (brightness - torch.tensor([0.2, 0.5, 0.8])) ** 2)


@pytest.fixture
def task(own_task, tmp_path):
    random = np.random.default_rng(0)
    for number in range(30):
        (folder := tmp_path / "data" / str(number % 3)).mkdir(parents=True, exist_ok=True)
        pixels = random.integers(40, 60, (16, 16, 3)) + 77 * (number % 3)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    album = own_task.with_name("album.toml")
    return variant(album, path=str(tmp_path / "data"), trust_victims=False)


@pytest.mark.parametrize(
    ("victim", "diagnosis"),
    [
        (Levels(before=lambda x: x / 255), r"10 of 30 .* 100% .* scaled to \[0, 255\]"),
        (Levels(before=lambda x: 0.226 * x + 0.449), "normalised as for ImageNet"),
        (Levels(after=lambda logits: logits.roll(1, 1)), "0 of 30 .* another order"),
        (Levels(before=lambda x: 0.01 * x), "10 of 30 .* Check its weights"),
        (Levels(before=lambda x: (255 * x).round() / 255), "gradients are zero"),
        (Levels(before=torch.Tensor.detach), "gradients are zero"),
        (Levels(after=lambda logits: logits.softmax(1)), "Remove its softmax"),
        (Levels(before=lambda x: x - x.mean() + 0.5), "rest of the batch"),
        (Levels(after=lambda logits: torch.dropout(logits, 0.5, True)), "on chance"),
        (Levels(after=lambda logits: logits.view(1, 3)), "one image, but not a batch"),
    ],
)
def test_each_fault_is_named(run, task, cache, victim, diagnosis):
    with pytest.raises(BenchError, match=diagnosis):
        run("pgd", victim=victim, task=task, n=2)
    assert not list(cache.glob("v1/images/*"))


@pytest.mark.parametrize("victim", [Levels(), Levels(after=lambda logits: logits.log_softmax(1))])
def test_a_sound_victim_passes(run, task, victim):
    assert run(victim=victim, task=task, metric="accuracy").accuracy[0] == 1


def test_a_victim_that_is_meant_to_be_so_can_be_trusted(run, task):
    blind = Levels(before=torch.Tensor.detach)
    assert len(run(victim=blind, task=f"{task}:trust_victims=true")) == 1


def test_labels_that_count_from_one_are_named(run, task, tmp_path):
    rows = [f"{number % 3}/{number}.png,{number % 3 + 1}" for number in (0, 1, 3, 4)]
    (wrong := tmp_path / "data" / "wrong.csv").write_text("\n".join(["file,label", *rows]))
    with pytest.raises(BenchError, match=r"wrong\.csv count from 1.* 4 of 4"):
        run(victim=Levels(), task=f"{task}:path={wrong}")

    (tmp_path / "judge.py").write_text(f"from {__name__} import Levels\nmake = lambda: Levels()")
    judges = {"judge": {"factory": f"{tmp_path / 'judge.py'}:make"}}
    task = variant(task.rename(task.with_name("base.toml")), judges=judges)
    with pytest.raises(BenchError, match=r"count from 1.* judge then agrees"):
        run(f"folder:path={wrong},paired=false", victim=Levels(), task=task)
    with pytest.raises(BenchError, match=r"count from 1.* judge then agrees"):
        run(victim=Levels(after=lambda logits: logits.roll(2, 1)), task=f"{task}:path={wrong}")
