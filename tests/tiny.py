"""A three-class, 16 px task of small random networks, saved to disk for the real loaders."""

import io
import json
import zlib

import numpy as np
import pyarrow
import pyarrow.parquet
import timm
import torch
from diffusers import DDPMScheduler, UNet2DModel
from PIL import Image
from safetensors.torch import save_file

from bench.models.classifier import load_classifier
from bench.models.gan import Gan
from bench.tasks.models import ClassifierSpec

SIZE = 16

TASK = """
name = "tiny"
trust_victims = true
classes = ["red", "green", "blue"]
size = 16
n = 4
confidence = 0.0
margin = 1.0
artifacts = "artifacts"
gan = "gan.safetensors"
targets = { red = "green", green = "blue", blue = "red" }
generator = { folder = "unet", steps = 5 }
auxiliary = { folder = "auxiliary", size = 32, head = "auxiliary.safetensors" }
robust = { folder = "robust", size = 32 }
victims.first = { folder = "first", size = 32, head = "first.safetensors" }
victims.second = { folder = "second", size = 32, head = "second.safetensors" }
judges.judge = { folder = "judge", size = 32, head = "judge.safetensors" }

[attacks.semdiff]
attributes = ["fog", "sunny"]
layer = 1
t_start = 799
t_edit = 599
t_boost = 450
train_cases = 4
train_batch = 2
train_lr = 0.05
passes = 3
lambda2 = 0.1

[attacks.advdiff]
t_start = 599
s_ddim = 0.1
passes = 3

[attacks.advdiffuser]
t_start = 599
radius = 3.0
steps = 3
passes = 2

[attacks.auto]
steps = 3
queries = 4

[attacks.tmdi]
steps = 10

[attacks.ace]
steps = 10

[attacks.semantic-adv]
trials = 20

[attacks.stadv]
steps = 10

[attacks.ugan]
steps = 4
restarts = 1
lambda2 = 0.1
projection_steps = 5

[attacks.diffusion-attack]
sampled_style = true
content_layer = "layer1"
style_layers = ["act1", "layer2"]
style_steps = 3
steps = 4

[metrics]
fid.weights = "./second"
kid.weights = "./second"

[defenses.diffpure]
steps = 2

[defenses.smoothing]
votes = 3

[defenses.srnet]
attacks = ["fgsm"]
train_cases = 4
pretrain_steps = 1
finetune_steps = 2
"""

PHOTOS = """
name = "album"
trust_victims = true
classes = ["n00000001 red, crimson", "n00000002 green, lime", "n00000003 sky blue, lime"]
size = 16
targets = "listed"
auxiliary = { folder = "auxiliary", size = 32, head = "auxiliary.safetensors" }
victims.first = { folder = "first", size = 32, head = "first.safetensors" }
judges.judge = { folder = "judge", size = 32, head = "judge.safetensors" }
attacks.diffusion-attack = { content_layer = "layer1", style_layers = ["act1"], steps = 3 }
attacks.auto = { steps = 3, queries = 4 }
attacks.tmdi.steps = 2
attacks.ace.steps = 2
attacks.semantic-adv.trials = 2
attacks.stadv.steps = 2
metrics = { fid.weights = "./second", kid.weights = "./second" }
"""


def seeded(name):
    return torch.Generator().manual_seed(zlib.crc32(name.encode()))


def randomised(network, name):
    """Weights that depend on their names alone, not on how a library initialises them."""
    for key, weight in network.named_parameters():
        draw = torch.randn(weight.shape, generator=seeded(f"{name}.{key}"))
        if weight.ndim > 1:
            weight.data = draw / weight[0].numel() ** 0.5
        else:
            weight.data = 0.1 * draw + key.endswith("weight")
    return network


def save_unet(folder):
    unet = UNet2DModel(
        sample_size=SIZE,
        block_out_channels=(8, 16),
        layers_per_block=1,
        norm_num_groups=4,
        down_block_types=("DownBlock2D", "AttnDownBlock2D"),
        up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    )
    randomised(unet, "unet").save_pretrained(folder)
    # A gentle schedule: under the usual one, a random UNet's predictions are all clipped.
    DDPMScheduler(beta_end=0.002).save_pretrained(folder)


def save_classifier(root, name):
    arguments = {"channels": (8, 8, 16, 16), "stem_width": 8, "act_layer": "silu", "num_classes": 3}
    network = randomised(timm.create_model("test_resnet", **arguments), name)
    (root / name).mkdir()
    save_file(network.state_dict(), root / name / "model.safetensors")
    config = {"architecture": "test_resnet", "num_classes": 3, "model_args": arguments}
    config["pretrained_cfg"] = network.pretrained_cfg
    (root / name / "config.json").write_text(json.dumps(config))

    # Centre and scale the head, so that the class varies from one sample to the next.
    classifier = load_classifier(ClassifierSpec(folder=root / name, size=32))
    samples = (0.5 + 0.5 * torch.randn(64, 3, SIZE, SIZE, generator=seeded("samples"))).clamp(0, 1)
    features = classifier.features(samples)
    weight = torch.randn(3, features.shape[1], generator=seeded(name))
    weight = 2 * weight / (features @ weight.T).std(0)[:, None]
    save_file({"weight": weight, "bias": -weight @ features.mean(0)}, root / f"{name}.safetensors")


def save_dataset(file, rows=60):
    """Noisy red, green and blue squares."""
    random = np.random.default_rng(0)
    labels, images = [row % 3 for row in range(rows)], []
    for label in labels:
        pixels = random.integers(0, 90, (SIZE, SIZE, 3), dtype=np.uint8)
        pixels[..., label] += 150
        buffer = io.BytesIO()
        Image.fromarray(pixels).save(buffer, "PNG")
        images.append({"bytes": buffer.getvalue(), "path": None})
    pyarrow.parquet.write_table(pyarrow.table({"img": images, "label": labels}), file)


def save_photos(folder, count, seed=0):
    """Random pictures 0.png, 1.png and so on, with a labels.csv that has targets."""
    folder.mkdir(parents=True)
    pictures = np.random.default_rng(seed).integers(0, 256, (count, SIZE, SIZE, 3), dtype=np.uint8)
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{number}.png")
    lines = [f"{number}.png,{number % 3},{(number + 1) % 3}\n" for number in range(count)]
    (folder / "labels.csv").write_text("".join(["file,label,target\n", *lines]))
    return pictures


def save_task(root):
    with torch.random.fork_rng():
        save_unet(root / "unet")
        for name in ("first", "second", "auxiliary", "judge", "robust"):
            save_classifier(root, name)
        save_file(randomised(Gan(3, SIZE, 256), "gan").state_dict(), root / "gan.safetensors")
    (root / "album.toml").write_text(PHOTOS)
    save_dataset(root / "data.parquet")
    (root / "task.toml").write_text(TASK)
    return root / "task.toml"
