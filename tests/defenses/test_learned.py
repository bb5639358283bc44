"""SRNet, DiffPure and the robust model."""

import pytest
import torch
from diffusers import DDIMScheduler

from bench import to_floats
from bench.defenses.diffpure import DiffPure
from bench.defenses.srnet.network import SrnetNetwork


def test_srnet_has_the_published_number_of_parameters():
    assert sum(weight.numel() for weight in SrnetNetwork().parameters()) == 4_780_770


def test_srnet_says_what_it_was_trained_on_and_serves_every_victim(cli, task_file, cache):
    output = cli("run", "--task", task_file, "--defense", "srnet", "--victim", "all").stdout
    assert "srnet: trained on fgsm" in output
    assert len(list(cache.glob("v1/prepared/*"))) == 1
    assert "fgsm, tiny, first, seed training" in cli("cache", "show").stdout


def test_diffpure_equals_diffusers_noising_and_stochastic_steps(set_up, task_file):
    _, batch, context = set_up("advdiff")
    images = batch().clean
    torch.manual_seed(0)
    purified = DiffPure(t=200, steps=2).defend(lambda images: images, context)(images)

    torch.manual_seed(0)
    first, *fresh = torch.randn(3, *images.shape)
    scheduler = DDIMScheduler.from_pretrained(
        task_file.parent / "unet", timestep_spacing="trailing"
    )
    scheduler.set_timesteps(10)
    x = scheduler.add_noise(2 * images - 1, first, torch.tensor(199))
    for t, z in zip((199, 99), fresh, strict=True):
        x = scheduler.step(
            context.generator.unet(x, t).sample, t, x, eta=1, variance_noise=z
        ).prev_sample
    torch.testing.assert_close(purified, (x + 1) / 2, atol=1e-5, rtol=0)


def test_diffpure_recomputes_only_large_passes_and_gives_the_same_gradient(
    set_up, harness, monkeypatch
):
    _, batch, context = set_up("advdiff")

    def gradient_and_cost():
        images, before = batch().clean.requires_grad_(), harness.models.meter.flops
        torch.manual_seed(0)
        DiffPure(t=200, steps=2).defend(lambda images: images, context)(images).sum().backward()
        return images.grad, harness.models.meter.flops - before

    kept, kept_cost = gradient_and_cost()
    monkeypatch.setattr("bench.defenses.diffpure._MOST_PIXELS_KEPT", 0)
    recomputed, recomputed_cost = gradient_and_cost()
    torch.testing.assert_close(kept, recomputed)
    assert kept_cost < 0.8 * recomputed_cost


def test_the_robust_model_answers_in_the_victims_place(run, harness):
    table = run(defense="adversarial-training")
    logits = harness.models.classifier(harness.task.robust, True)(to_floats(table.images("clean")))
    confidence = table.cases.query("defense == 'adversarial-training'").confidence
    assert list(confidence) == pytest.approx(logits.softmax(1).amax(1).tolist())
