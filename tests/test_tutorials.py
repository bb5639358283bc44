"""Each tutorial, followed to the letter: its files are saved and its commands are run."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from bench import ClassifierSpec, load_classifier, to_floats
from bench.training.classifier import fit_logistic
from tests import tiny
from tests.models.stand_ins import save_toml

ROOT = Path(__file__).parent.parent


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "leaderboards").symlink_to(ROOT / "leaderboards")
    monkeypatch.chdir(tmp_path)

    def follow(name):
        text, printed = (ROOT / "docs/tutorials" / name).read_text(), []
        for file, code in re.findall(r"(?:Save this as `(.*?)`:\n\n)?```\w+\n(.*?)```", text, re.S):
            if file:
                Path(file).write_text(code)
                continue
            for command in code.splitlines():
                result = cli(*shlex.split(command.removeprefix("bench ")))
                assert result.exit_code == 0, (command, result.output)
                printed.append(result.stdout)
        for promised in re.findall(r"`(mine/\S+)`", text):
            assert Path(promised).exists()
        return printed

    return follow


@pytest.mark.parametrize(("name", "ours"), [("new-attack.md", "Tint"), ("new-defense.md", "Blur")])
def test_a_plugin_reaches_a_table(follow, own_task, monkeypatch, name, ours):
    # Tiny models take cifar10's place, to keep this quick.
    own_task.write_text(own_task.read_text().replace("victims.first", "victims.resnet50"))
    monkeypatch.setattr("bench.tasks.CIFAR10", own_task)
    follow(name)
    table = Path("mine/tables/defenses.tex").read_text()
    assert f"{ours} (ours)" in table
    assert "not run" not in table


def test_the_published_folder_reaches_a_transfer_table(follow, own_task, monkeypatch):
    # Tiny models take the six victims' places, to keep this quick.
    names = ("resnet50", "densenet121", "inception_v3", "vgg16", "vit", "convnext")
    for name in names:
        tiny.save_classifier(own_task.parent, name)
    victims = {name: {"folder": name, "size": 32, "head": f"{name}.safetensors"} for name in names}
    album = tomllib.loads(tiny.PHOTOS) | {"victims": victims}
    monkeypatch.setattr("bench.tasks.NIPS17", save_toml(own_task.with_name("nips.toml"), album))
    tiny.save_photos(Path("nips17/images"), 16)
    Path("nips17/images/labels.csv").unlink()
    lines = [f"{number},{number % 3 + 1},{(number + 1) % 3 + 1}\n" for number in range(16)]
    Path("nips17/images.csv").write_text("".join(["ImageId,TrueLabel,TargetClass\n", *lines]))

    assert "black-box mean" in follow("transfer.md")[0]
    table = Path("mine/tables/transfer.tex").read_text()
    assert (table.count("Mirror (ours)"), table.count("not run")) == (2, 0)
    assert table.partition("midrule")[2].count("dagger") == 4


def test_a_users_own_classifier_and_folder_give_a_table(follow, monkeypatch):
    monkeypatch.setattr("bench.training.judge._FEWEST_INTACT", 36)  # To keep this quick.
    random = np.random.default_rng(0)
    # The cats are dark and the dogs are bright.
    pictures = random.integers(0, 100, (32, 96, 96, 3), np.uint8)
    pictures[1::2] += 150
    for number, pixels in enumerate(pictures):
        folder = Path("test" if number < 16 else "train", ("cat", "dog")[number % 2])
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")

    torch.manual_seed(0)
    network = torchvision.models.resnet18(num_classes=2).eval().requires_grad_(False)
    torch.save(network.state_dict(), "resnet18.pt")
    frozen = load_classifier(ClassifierSpec(torchvision="resnet18", weights="resnet18.pt", size=96))
    frozen.backbone.fc = torch.nn.Identity()
    features = frozen(to_floats(pictures[16:]))
    network.fc.load_state_dict(fit_logistic(features, torch.arange(16) % 2, 2))
    torch.save(network.state_dict(), "resnet18.pt")

    trained, audit, table = follow("own-model.md")
    # These pictures are noise, which a judge may rightly call none of the classes.
    assert "of 4 held-out" in trained
    assert "of 8 clean images" in audit
    assert re.search(r"clean +none +16 +0\.0%", table)
    assert re.search(r"pgd +jpeg +16 ", table)
