"""The stochastic, guided first part of a sampling path."""

from dataclasses import replace

import pytest
import torch
from diffusers import DDPMScheduler

import bench
from bench.models.unet import SplitUnet
from bench.tasks.load import load_task
from tests.models.stand_ins import variant
from tests.workbench import Workbench

LEAD_IN = {"down_to": 599, "substeps": 2}
GUIDE = {"guide": {"folder": "robust", "size": 32}}


def with_lead_in(own_task, **settings):
    generator = {"folder": "unet", "steps": 5, "lead_in": LEAD_IN | settings}
    return variant(own_task, generator=generator)


def test_its_steps_are_ddpms(own_task, monkeypatch):
    generator = Workbench(load_task(with_lead_in(own_task))).models.generator(exact=True)
    assert generator.path() == [999, 899, 799, 699, 599, 399, 199]
    start = torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    # Without clipping, DDIM's step with fresh noise is exactly DDPM's.
    generator, scheduler = (
        replace(generator, clip=False),
        DDPMScheduler(beta_end=0.002, clip_sample=False),
    )
    scheduler.set_timesteps(timesteps=generator.path())
    x = start
    for t in generator.path(599):
        z = generator.lead_in.noise(start, t)
        monkeypatch.setattr(
            "diffusers.schedulers.scheduling_ddpm.randn_tensor", lambda *_, z=z, **__: z
        )
        x = scheduler.step(generator.unet(x, t).sample, t, x).prev_sample
    torch.testing.assert_close(generator.sample(start, 599), x, atol=1e-4, rtol=1e-4)


def test_each_steps_noise_is_normal_and_unrelated_to_the_others(own_task):
    lead_in = Workbench(load_task(with_lead_in(own_task))).models.generator(exact=True).lead_in
    start = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    draws = torch.cat([start, *(lead_in.noise(start, t) for t in lead_in.timesteps)]).flatten(1)
    torch.testing.assert_close(draws.cov(), torch.eye(5), atol=0.04, rtol=0)


@pytest.mark.parametrize("shipped", [False, True])
def test_an_attack_that_does_nothing_gives_the_clean_image_from_the_stored_lead_in(
    run, cli, own_task, cache, monkeypatch, shipped
):
    task = with_lead_in(own_task)
    if shipped:
        task.write_text(f'artifacts = "shipped"\n{task.read_text()}')
        cli("train", "cases", "--task", task, "--seed=0", "-n", 4, "--cache", cache / "other")
    else:
        run(task=task)
    steps, encode = set(), SplitUnet.encode
    monkeypatch.setattr(SplitUnet, "encode", lambda *call: steps.add(call[2]) or encode(*call))
    idle = "advdiff:s_ddim=0,a=0,passes=1"
    table = run(idle, task=task)
    assert steps == {599, 399, 199}
    assert abs(table.images(idle).astype(int) - table.images("clean")).max() <= 1


def test_a_guide_draws_the_classes_in_turn_and_raises_its_own_belief(own_task):
    harness = Workbench(load_task(with_lead_in(own_task, **GUIDE)))
    cases = harness.cases(0, 6)
    assert [case.source for case in cases] == [0, 1, 2, 0, 1, 2]
    batch, generator = bench.Batch.of(cases, "cpu"), harness.models.generator(exact=True)
    # A plugin that samples a case's own noise still gets that case.
    again = generator.image(generator.given(batch.source).sample(batch.noise))
    torch.testing.assert_close(again, batch.clean, atol=1 / 255, rtol=0)

    guide, sample = generator.lead_in.guide, bench.to_sample(batch.clean)
    pushed = sample + 0.1 * generator.lead_in.push(sample, 500, batch.source)
    before, after = (
        guide(bench.to_image(x)).softmax(1)[range(6), batch.source] for x in (sample, pushed)
    )
    assert (after > before).all()
