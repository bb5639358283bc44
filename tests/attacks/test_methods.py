"""Each method against its plain version in tests/reference."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler

from bench import to_image
from tests.reference import diffusion_attack, guided, ugan


@pytest.fixture
def scheduler(task_file):
    scheduler = DDIMScheduler.from_pretrained(
        task_file.parent / "unet", timestep_spacing="trailing"
    )
    scheduler.set_timesteps(5)
    return scheduler


def assert_same_rounds(offered, row, expected, atol=2e-4):
    torch.testing.assert_close(
        [images[[row]] for images in offered], list(expected), atol=atol, rtol=0
    )


@pytest.mark.parametrize("sampler", ["ddim", "ddpm"])
def test_advdiff(set_up, offered, scheduler, sampler):
    attack, batch, context = set_up(f"advdiff:sampler={sampler},a=0.1")
    list(attack.generate(batch(), context))
    cases = batch()
    for i in range(2):
        case = (cases.noise[[i]], cases.target[i], cases.generators[i])
        expected = guided.advdiff(context.generator.unet, scheduler, context.victim, *case, attack)
        assert_same_rounds(offered, i, expected, atol=1e-3)


@pytest.mark.parametrize(
    "changes", ["norm=l2", "norm=linf,radius=0.1,sampler=ddim", "inpaint=true"]
)
def test_advdiffuser(set_up, offered, scheduler, changes):
    attack, batch, context = set_up(f"advdiffuser:passes=1,{changes}", n=4)
    list(attack.generate(batch(), context))
    cases, models = batch(), (context.generator.unet, scheduler, context.victim)
    masks = [
        guided.grad_cam(context.victim.network, cases.clean[[i]], cases.source[i]) for i in range(4)
    ]
    assert max(mask.max() for mask in masks) == 1
    for i, mask in enumerate(masks):
        case = (cases.noise[[i]], cases.target[i], cases.generators[i])
        keep = mask if attack.inpaint else None
        expected = guided.advdiffuser(*models, *case, attack, 1.0, keep, cases.clean[[i]])
        assert ((offered[0][i] - expected).abs() > 1e-3).float().mean() < 0.005


@pytest.mark.parametrize("eps_attack", [0, 0.1])
def test_ugan(set_up, offered, eps_attack):
    attack, batch, context = set_up(f"ugan:eps_attack={eps_attack},lr=0.5,lambda1=5")
    list(attack.generate(batch(), context))
    cases, models = batch(), (context.gan, context.victim, context.auxiliary)
    for i in range(2):
        case = (cases.source[[i]], cases.target[[i]], cases.generators[i])
        assert_same_rounds(offered, i, ugan.search(*models, *case, attack))


def test_ugans_projection_recovers_an_image_that_the_gan_can_draw(set_up):
    attack, batch, context = set_up("ugan:steps=0,start=projected,projection_steps=100")
    drawn = context.gan(torch.ones(2, 128), batch().source)
    projected = attack.generate(replace(batch(), clean=drawn), context)
    unprojected = attack.model_copy(update={"start": "random"}).generate(batch(), context)
    assert F.mse_loss(projected, drawn) < F.mse_loss(unprojected, drawn) / 3


def test_ugan_is_shown_unpaired_beside_its_own_control(run):
    table = run("ugan", "jpeg")
    assert list(table.attack[::2]) == ["clean", "ugan:steps=0", "ugan"]
    assert list(table.paired[::2]) == [True, False, False]
    cases = table.cases.query("defense == 'jpeg'")
    control = cases.query("attack == 'ugan:steps=0'")
    assert list(cases.query("attack == 'ugan'").clean_correct) == list(
        control.prediction == control.source
    )
    assert table.validity[2] == control.valid.mean()


def test_diffusion_attack(set_up, offered):
    attack, batch, context = set_up("diffusion-attack")
    mask = torch.zeros(2, 1, 16, 16, dtype=torch.bool)
    mask[0, :, 3:12, 5:], mask[1, :, :7] = True, True
    list(attack.generate(replace(batch(), mask=mask), context))
    cases = batch()
    styles = to_image(context.generator.sample(cases.randn(3, 16, 16)))
    for i in range(2):
        case = (cases.clean[[i]], mask[[i]], styles[[i]], cases.target[[i]])
        expected = diffusion_attack.attack(context.auxiliary.network, context.victim, *case, attack)
        assert_same_rounds(offered, i, expected, atol=2e-3)


@pytest.mark.parametrize("name", ["fgsm", "pgd", "mifgsm"])
def test_baselines_stay_within_eps_as_stored(run, name):
    table = run(f"{name}:eps=4/255")
    assert abs(table.images(f"{name}:eps=4/255").astype(int) - table.images("clean")).max() == 4


def test_fgsm_is_one_signed_step_towards_the_target(set_up):
    attack, batch, context = set_up("fgsm")
    cases = batch()
    clean = cases.clean.clone().requires_grad_()
    F.cross_entropy(context.victim(clean), cases.target).backward()
    expected = (cases.clean - 8 / 255 * clean.grad.sign()).clamp(0, 1)
    torch.testing.assert_close(attack.generate(cases, context), expected)
