"""Each shipped preset makes its attack act, at its task's own image size and sampling grid.

Real networks would take hours at 256 px, so the generator and the victim are closed formulas.
"""

from math import sqrt
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

from bench import Batch, Context
from bench.models.diffusion import Diffusion
from bench.models.meter import Meter
from bench.models.unet import SplitUnet
from bench.plugins.catalog import Catalog
from bench.registry import points
from bench.store.store import Store
from bench.tasks.load import load_task
from tests.tiny import seeded

ALPHAS = [*(1 - torch.linspace(1e-4, 0.02, 1000)).cumprod(0).tolist(), 1.0]
# For each attack: what cuts its budget short, and what switches its adversarial part off.
SHORT_AND_OFF = {
    "semdiff": ({"passes": 5}, {"init_std": 0, "passes": 1}),
    "advdiff": ({"passes": 1}, {"s_ddim": 0, "s_ddpm": 0}),
    "advdiffuser": ({"passes": 1}, {"radius": 0}),
    "ugan": ({"steps": 10, "restarts": 0, "projection_steps": 2}, {"lr": 1e-12}),
    "tmdi": ({"steps": 2}, {"eps": 0}),
    "diffusion-attack": (
        {"steps": 4, "style_steps": 1, "content_layer": "layer1", "style_layers": ["act1"]},
        {"lambda_adv": 0},
    ),
}


def shipped_presets():
    for name in points.installed("task"):
        task = load_task(name)
        yield from ((name, attack) for attack in task.attacks)
        yield from ((f"{name}:path=.", attack) for attack in task.attacks_on_real_images)
        for attack, named in task.presets.items():
            yield from ((name, f"{attack}:preset={preset}") for preset in named)


class IdealUnet(SplitUnet):
    """The exact denoiser of normal pixels, in which a shift of h moves ε smoothly."""

    def _encode(self, layer, x, timesteps):
        return F.adaptive_avg_pool2d(x, 8), timesteps[:, None] / 1000, (x, timesteps)

    def _decode(self, layer, h, time, x, timesteps):
        alpha, shift = ALPHAS[timesteps[0]], h - F.adaptive_avg_pool2d(x, 8)
        ideal = sqrt(1 - alpha) * x / (0.1 * alpha + 1 - alpha)
        return ideal + F.interpolate(shift, x.shape[-1], mode="bilinear")


def change_in_levels(task_name, spec, harness, **changes):
    """How far the preset moves the pixels, by root mean square, from where they are without it."""
    task = load_task(task_name)
    attack = Catalog(task, Store()).choose("attack", spec).plugin()
    shape, auxiliary = (1, 3, task.size, task.size), harness.task.auxiliary
    # Its gradients have about a ResNet's length, and it is never fooled, so that no search stops.
    weights = 10 * F.normalize(torch.randn(3, 3 * task.size**2, generator=seeded("victim")))
    basis = torch.randn(512, 3, 8, 8, generator=seeded("gan")) / sqrt(512)

    def victim(images):
        return F.linear(
            F.interpolate(images, task.size).flatten(1), weights, torch.tensor([1e3, 0, 0])
        )

    def gan(z, classes):
        return F.interpolate(torch.tensordot(z, basis[: z.shape[1]], 1), task.size).sigmoid()

    grid = task.generator or harness.task.generator
    unet = IdealUnet(SimpleNamespace(up_blocks=range(4)), Meter(), compiled=False)
    generator = Diffusion(unet, ALPHAS, grid.timesteps, grid.clip, "epsilon", False, False)
    models = SimpleNamespace(
        device=torch.device("cpu"),
        generator=lambda exact: generator,
        gan=lambda: gan,
        classifier=lambda spec, exact: (
            harness.models.classifier(auxiliary, True) if spec else victim
        ),
    )
    noise = torch.randn(shape, generator=seeded("noise"))
    clean, whole = generator.image(generator.sample(noise)), torch.ones(shape, dtype=bool)[:, :1]

    def last_image(attack):
        context = Context(models, task, None, attack.uses())
        if hasattr(attack, "new_functions"):
            torch.manual_seed(0)
            functions = attack.new_functions(generator.encode(noise, 0), context)
            context.prepared.update(functions.state_dict())
        labels = torch.tensor([0]), torch.tensor([1])
        made = attack.generate(
            Batch((0,), clean, whole, noise, *labels, (seeded("case"),)), context
        )
        return made[0] if torch.is_tensor(made) else next(made).image

    short, off = SHORT_AND_OFF[spec.partition(":")[0]]
    on = attack.model_copy(update=short | changes)
    return 255 * (last_image(on) - last_image(on.model_copy(update=off))).square().mean().sqrt()


@pytest.mark.parametrize(("task", "attack"), list(shipped_presets()))
def test_no_preset_leaves_its_attack_inert(harness, offered, task, attack):
    assert change_in_levels(task, attack, harness) > 0.5


def test_a_ball_that_rounding_would_undo_is_found_inert(harness, offered):
    literal = {"t_start": 399, "norm": "l2", "radius": 0.4}
    assert change_in_levels("celebahq-gender", "advdiffuser", harness, **literal) < 0.5


@pytest.mark.parametrize(("task", "attack"), [p for p in shipped_presets() if "semdiff" in p[1]])
def test_attributes_are_told_their_target_unless_there_is_only_one(task, attack):
    task = load_task(task)
    has_one_target = task.target_table and len({*task.target_table.values()}) == 1
    assert has_one_target or Catalog(task, Store()).choose("attack", attack).plugin().embed_target
