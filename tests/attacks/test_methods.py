"""Each method against its plain version in tests/reference."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler

from bench import to_image
from tests.reference import diffusion_attack, guided, ugan
from tests.reference.sampling import first_successes


def assert_same_rounds(offered, rounds, atol=2e-4):
    torch.testing.assert_close(offered, [images for images, *_ in rounds], atol=atol, rtol=0)


@pytest.mark.parametrize("stochastic", [False, True])
def test_the_plain_step_is_diffusers_own(ddim, task_file, stochastic):
    theirs = DDIMScheduler.from_pretrained(task_file.parent / "unet", timestep_spacing="trailing")
    theirs.set_timesteps(5)
    x, z = torch.randn(2, 1, 3, 16, 16)
    for t in ddim.timesteps:
        noise = z if stochastic else None
        step = theirs.step(ddim.unet(x, t).sample, t, x, eta=stochastic, variance_noise=noise)
        torch.testing.assert_close(ddim.reverse(x, t, noise), step.prev_sample, atol=1e-4, rtol=0)


@pytest.mark.parametrize("sampler", ["ddim", "ddpm"])
def test_advdiff(set_up, offered, ddim, sampler):
    attack, batch, context = set_up(f"advdiff:sampler={sampler},a=0.1")
    list(attack.generate(batch(), context))
    assert_same_rounds(offered, guided.advdiff(ddim, context.victim, batch(), attack), atol=1e-3)


@pytest.mark.parametrize(
    "changes", ["norm=l2", "norm=linf,radius=0.1,sampler=ddim", "inpaint=true"]
)
def test_advdiffuser(set_up, offered, ddim, changes):
    attack, batch, context = set_up(f"advdiffuser:passes=1,{changes}", n=4)
    list(attack.generate(batch(), context))
    cases = batch()
    masks = [
        guided.grad_cam(context.victim.network, cases.clean[[i]], cases.source[i]) for i in range(4)
    ]
    assert max(mask.max() for mask in masks) == 1
    keep = torch.cat(masks) if attack.inpaint else None
    ((expected, *_),) = guided.advdiffuser(ddim, context.victim, cases, attack, 1.0, keep)
    assert ((offered[0] - expected).abs() > 1e-3).float().mean((1, 2, 3)).max() < 0.005


@pytest.mark.parametrize("eps_attack", [0, 0.1])
def test_ugan(set_up, offered, eps_attack):
    attack, batch, context = set_up(f"ugan:eps_attack={eps_attack},lr=0.5,lambda1=5")
    list(attack.generate(batch(), context))
    models = (context.gan, context.victim, context.auxiliary)
    assert_same_rounds(offered, ugan.search(*models, batch(), attack))


def test_the_baselines_stopping_rule_keeps_the_same_images(set_up, ddim):
    attack, batch, context = set_up("advdiff:a=0.1", n=8)
    ours = {output.case: output for output in attack.generate(batch(), context)}
    cases = batch()
    rounds = guided.advdiff(ddim, context.victim, cases, attack)
    kept = first_successes(rounds, context.victim, cases, context.margin)
    assert len({output.notes["rounds"] for output in ours.values()}) > 1
    torch.testing.assert_close([ours[i].image for i in range(8)], list(kept), atol=1 / 255, rtol=0)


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
    cases = replace(batch(), mask=mask)
    styles = to_image(context.generator.sample(cases.randn(3, 16, 16)))
    models = (context.auxiliary.network, context.victim)
    assert_same_rounds(offered, diffusion_attack.attack(*models, cases, styles, attack), atol=2e-3)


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
