"""TMDI, ACE, SemanticAdv, stAdv and torchattack's attacks, against independent answers."""

import colorsys

import numpy as np
import pytest
import scipy.ndimage
import scipy.stats
import torch
import torchattacks

from bench.attacks.ace import filtered
from bench.attacks.semantic_adv import shifted
from bench.attacks.stadv import roughness, warped
from bench.attacks.tmdi import Tmdi
from bench.attacks.transfer_library import OFFERED
from tests import tiny

IMAGES = torch.rand(2, 3, 12, 12, generator=tiny.seeded("images"))


def test_tmdi_without_diversity_is_torchattacks_tifgsm(set_up):
    attack, batch, context = set_up("tmdi:diversity=0,steps=4", n=3)
    cases, settings = batch(), {"len_kernel": 5, "nsig": 3, "diversity_prob": 0, "decay": 1}
    theirs = torchattacks.TIFGSM(context.victim, 16 / 255, 2 / 255, 4, **settings)
    theirs.set_mode_targeted_by_function(lambda *_: cases.target)
    different = (attack.generate(cases, context) - theirs(cases.clean, cases.source)).abs() > 1e-6
    assert different.float().mean() < 0.002


def test_the_logit_loss_follows_the_targets_bare_logit(set_up):
    attack, batch, context = set_up("tmdi:loss=logit,diversity=0,steps=1")
    cases = batch()
    images = cases.clean.clone().requires_grad_()
    context.victim(images)[range(2), cases.target].sum().backward()
    bell = scipy.stats.norm.pdf(np.linspace(-3, 3, 5))
    smooth = scipy.ndimage.correlate(images.grad, np.outer(bell, bell)[None, None], mode="constant")
    expected = (cases.clean + 2 / 255 * torch.tensor(smooth).sign()).clamp(0, 1)
    torch.testing.assert_close(attack.generate(cases, context), expected)


@pytest.mark.parametrize(("growth", "side"), [(0, 299), (0.5, 314), (0.999, 329)])
def test_input_diversity_has_the_published_sizes(growth, side):
    attack, image = Tmdi(keep_size=False), torch.ones(3, 299, 299)
    view = attack._view(image, 0.69, growth, 0.999, 0)
    assert (view.shape, view[0].sum(), view[0, 0, -2]) == ((3, 330, 330), side**2, 1)
    assert attack._view(image, 0.7, growth, 0, 0) is image


def test_aces_filter_is_linear_interpolation_between_its_knots():
    rises = torch.rand(2, 3, 5, generator=tiny.seeded("rises")).softmax(2)
    images = IMAGES.clone()
    images[..., 0, :2] = torch.tensor([0, 1])
    for image, own, result in zip(images, rises, filtered(images, rises), strict=True):
        for channel in range(3):
            expected = np.interp(image[channel], np.linspace(0, 1, 6), [0, *own[channel].cumsum(0)])
            np.testing.assert_allclose(result[channel], expected, atol=1e-6)


@pytest.mark.parametrize(("turns", "more"), [(0, 0), (0.3, 0.2), (0.9, -0.5)])
def test_semantic_adv_shifts_as_colorsys_does(turns, more):
    def expected(rgb):
        hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((hue + turns) % 1, np.clip(saturation + more, 0, 1), value)

    wanted = np.apply_along_axis(expected, 0, IMAGES[0].numpy())
    np.testing.assert_allclose(shifted(IMAGES[0], turns, more), wanted, atol=1e-5)


def test_stadv_samples_as_scipy_does_and_charges_for_uneven_flow():
    pixels = torch.randn(2, 12, 12, 2, generator=tiny.seeded("flow"))
    places = np.mgrid[:12, :12] + pixels[1].flip(2).permute(2, 0, 1).numpy()
    expected = scipy.ndimage.map_coordinates(IMAGES[1, 2], places, order=1, mode="nearest")
    np.testing.assert_allclose(warped(IMAGES, pixels * 2 / 12)[1, 2], expected, atol=1e-5)

    flow = torch.ones(2, 12, 12, 2)
    flow[1, 5, 5] += torch.tensor([3, 4])
    assert roughness(flow).tolist() == pytest.approx([0, 4 * 5], abs=0.01)


def test_diffusion_attack_restyles_its_share_or_the_cases_own_mask(set_up):
    attack, batch, context = set_up("diffusion-attack:area=0.25,blend=1")
    cases = batch()
    cases.mask[1, :, 2:] = False
    outputs = {each.case: each.image for each in attack.generate(cases, context)}
    changed = [(outputs[row] != cases.clean[row]).any(0) for row in (0, 1)]
    assert changed[0].float().mean() == pytest.approx(0.25, abs=0.02)
    assert torch.equal(changed[1], cases.mask[1, 0])


@pytest.mark.parametrize("name", OFFERED)
def test_each_of_torchattacks_offered_attacks_passes_the_checks(cli, task_file, name):
    result = cli("check", f"torchattack:name={name.lower()},steps=2", "--task", task_file)
    assert result.exit_code == 0, result.output
