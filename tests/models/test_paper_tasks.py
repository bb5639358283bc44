"""The four shipped task files, with small random models, and two architectures at full size."""

import diffusers
import pytest
import torch
import torchvision
from safetensors.torch import save_file

from bench import Context
from bench.attacks.semdiff.editing import AttributeSettings
from bench.attacks.semdiff.search import edited_step
from bench.models.other_gans import load_other_gan
from bench.tasks.load import load_task
from bench.tasks.models import GanSpec
from tests import tiny
from tests.models import stand_ins
from tests.reference.adm import Adm
from tests.workbench import Workbench

STYLEGAN2 = """
import torch

class Gan(torch.nn.Linear):
    def forward(self, latents, classes):
        return super().forward(latents).view(-1, 3, 32, 32).sigmoid()

def celebahq():
    return Gan(512, 3 * 32 * 32)

afhq_dog = celebahq
"""
ATTACKS = ["semdiff", "advdiff", "advdiffuser", "ugan", "diffusion-attack", "pgd", "fgsm", "mifgsm"]


def shrunk(name, folder, weights):
    """The task with other weights and sizes. Files that it names go where it looks for them."""
    task = load_task(name)
    classes, generator = (
        len(task.classes),
        task.generator.model_dump(mode="json", exclude_none=True),
    )
    weights.joinpath(name).mkdir(parents=True)
    if task.generator.checkpoint:
        adm = Adm(classes=classes if task.generator.conditional else None, head_channels=64)
        torch.save(adm.random_weights(), task.generator.checkpoint)
    else:
        tiny.save_unet(folder / "unet")
        generator = {k: v for k, v in generator.items() if k != "hub"} | {"folder": "unet"}
    if task.gan.biggan:
        stand_ins.save_biggan(task.gan.biggan, task.gan.weights)
    else:
        (weights / "stylegan2.py").write_text(STYLEGAN2)

    def timm_model(role, architecture, **arguments):
        return {
            "folder": stand_ins.save_timm(folder / role, architecture, classes, **arguments),
            "size": 32,
        }

    save_file(
        torchvision.models.resnet18(num_classes=classes).state_dict(), folder / "r.safetensors"
    )
    victims = {
        "resnet50": {
            "torchvision": "resnet18.IMAGENET1K_V1",
            "weights": "r.safetensors",
            "size": 32,
        },
        "vit": timm_model("vit", "test_vit"),
    }
    ((judge_name, shipped_judge),) = task.judges.items()
    judge = timm_model("judge", "test_vit" if shipped_judge.head else "test_convnext")
    if shipped_judge.head:
        # It sees the source class everywhere, so that the first candidate is a case.
        bias = 10 * torch.eye(classes)[task.source_indices[0]]
        save_file({"weight": torch.zeros(classes, 128), "bias": bias}, shipped_judge.head)
        judge["head"] = str(shipped_judge.head)
    small_resnet = timm_model("resnet", "test_resnet")
    settings = {
        "extends": name,
        "size": 16,
        "n": 2,
        "generator": generator | {"steps": 10},
        "victims": victims,
        "auxiliary": timm_model("auxiliary", "vgg16", mlp_ratio=0.002),
        "judges": {judge_name: judge},
        "confidence": task.confidence if shipped_judge.head else 0.0,
        "trust_victims": True,
        "attacks": {
            "auto": {"steps": 1, "rivals": 1, "queries": 1},
            "semdiff": {
                "clip_folder": str(stand_ins.save_clip(folder / "clip")),
                "train_cases": 1,
                "passes": 2,
            },
            **{name: {"steps": 2} for name in ("tmdi", "ace", "stadv")},
            "semantic-adv": {"trials": 2},
            "advdiff": {"passes": 2},
            "advdiffuser": {"passes": 1, "steps": 2},
            "ugan": {"steps": 2, "projection_steps": 2},
            "diffusion-attack": {"style_steps": 2, "steps": 2},
        },
        "metrics": {metric: {"weights": small_resnet["folder"]} for metric in ("fid", "kid")},
    }
    robust = {"robust": small_resnet} if task.robust else {}
    return stand_ins.save_toml(folder / "small.toml", settings | robust)


@pytest.mark.parametrize(
    "name", ["celebahq-gender", "afhq-animal", "imagenet-church", "imagenet-any"]
)
def test_every_attack_runs_from_the_shipped_file(run, tmp_path, weights, name, capsys):
    file = shrunk(name, tmp_path, weights)
    table = run("all", "jpeg", task=file, transfer=True)
    expected = {"clean", "ugan:steps=0", "auto", "worst-case", *ATTACKS}
    expected |= {"tmdi", "ace", "semantic-adv", "stadv"}
    assert set(table.attack) == expected, capsys.readouterr().err
    assert (table.n == 2).all()
    assert table.kid[table.attack != "worst-case"].notna().all()
    assert (table.images("semdiff") != table.images("clean")).any()
    task = load_task(file)
    assert all("->" in attribute for attribute in task.attacks["semdiff"]["attributes"])
    assert set(table.cases.source) <= set(task.source_indices)


@pytest.mark.parametrize(
    ("name", "steps", "attributes", "lambdas", "source", "target"),
    [
        ("celebahq-gender", 40, 5, (1, 10), 0, "male"),
        ("afhq-animal", 40, 4, (1, 10), 1, "cat"),
        ("imagenet-church", 80, 3, (2, 15), 497, "random"),
        ("imagenet-any", 80, 5, (2, 15), 0, "random"),
    ],
)
def test_the_settings_are_the_papers(name, steps, attributes, lambdas, source, target):
    task = load_task(name)
    preset = task.attacks["semdiff"]
    assert (task.n, task.size, task.generator.steps, preset["passes"]) == (1000, 256, steps, 40)
    assert (len(preset["attributes"]), (preset["lambda1"], preset["lambda2"])) == (
        attributes,
        lambdas,
    )
    assert (task.source_indices[0], task.targets) == (source, target)


def test_biggan_equals_its_own_package(tmp_path):
    theirs = stand_ins.save_biggan(tmp_path / "config.json", tmp_path / "weights.bin")
    ours = load_other_gan(
        GanSpec(biggan=tmp_path / "config.json", weights=tmp_path / "weights.bin"), 1000, 32
    )
    latents, classes = torch.randn(2, 128), torch.tensor([497, 3])
    expected = (theirs(latents, torch.eye(1000)[classes], 1.0) + 1) / 2
    torch.testing.assert_close(ours(latents, classes), expected)


@pytest.mark.parametrize(
    ("name", "parameters", "bottleneck"),
    [("celebahq-gender", 113_673_219, 512), ("imagenet-church", 553_838_086, 1024)],
)
def test_a_full_size_architecture_takes_an_edit_step(
    tmp_path, weights, name, parameters, bottleneck
):
    task = load_task(name)
    if file := task.generator.checkpoint:
        weights.mkdir()
        torch.save({k: v.half() for k, v in stand_ins.ADM_256.random_weights().items()}, file)
    else:
        diffusers.UNet2DModel(**stand_ins.CELEBAHQ_256).save_pretrained(tmp_path)
        diffusers.DDPMScheduler().save_pretrained(tmp_path)
        file = tmp_path / "diffusion_pytorch_model.safetensors"
        spec = task.generator.model_copy(update={"hub": None, "folder": tmp_path})
        task = task.model_copy(update={"generator": spec})
    context = Context(Workbench(task, "cpu", "auto").models, task, None, ["generator"])
    generator, x = context.generator.given(torch.tensor([497])), torch.randn(1, 3, 256, 256)
    file.unlink()
    assert sum(weight.numel() for weight in generator.unet.parameters()) == parameters

    features = generator.encode(x, 999)
    assert features.h.shape == (1, bottleneck, 8, 8)
    function, *_ = AttributeSettings().new_functions(features, context)
    weight = torch.ones((), requires_grad=True)
    shift = weight * function(features, None)
    predicted, following = edited_step(
        generator, x, 999, features, generator.decode(features), shift
    )
    predicted.square().mean().backward()
    assert following.isfinite().all()
    assert 0 < weight.grad.abs() < torch.inf
    assert function.first.weight.grad.any()
