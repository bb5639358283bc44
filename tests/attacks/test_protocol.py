"""One table holds every attack to the protocol."""

import json
import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch

from bench import Batch
from bench.attacks.baselines import _OFFERED
from bench.compute.attack import Finished, attempt
from bench.registry import points
from bench.tasks.load import load_task
from tests import tiny
from tests.workbench import Workbench

GOLDEN = json.loads((Path(__file__).parent / "golden.json").read_text())
ATTACKS = [
    "clean",
    "semdiff",
    "semdiff:guide=image,regions=2,relative=true,embed_target=true",
    "semdiff:single=fog",
    "advdiff",
    "advdiff:sampler=ddpm",
    "advdiffuser",
    "advdiffuser:norm=linf,radius=0.2,inpaint=true",
    "ugan",
    "ugan:start=projected,eps_attack=0.03",
    "diffusion-attack",
    "pgd:steps=2",
    "pgd:steps=2,stop=true",
    "auto",
    "fgsm",
    "mifgsm:steps=2",
    "tmdi:steps=3",
    "tmdi:steps=3,loss=logit,keep_size=false,stop=true",
    "ace:steps=4,pieces=8",
    "semantic-adv:trials=4",
    "stadv:steps=4",
]
BY_NAME = [f"torchattacks:name={name}{',steps=2' * (name != 'FFGSM')}" for name in _OFFERED]


def test_the_table_covers_every_built_in():
    covered = {spec.partition(":")[0] for spec in ATTACKS}
    assert covered == set(points.installed("attack")) - {"folder", "torchattacks", "torchattack"}


def differences(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other, int))


@pytest.mark.parametrize(
    ("spec", "targets"),
    [*product(ATTACKS, ["random", "none"]), *product(BY_NAME, ["none"])],
)
def test_a_case_does_not_depend_on_its_batch(run, task_file, cache, monkeypatch, spec, targets):
    draws, randn = {}, Batch.randn

    def recorded(cases, *shape):
        numbers = randn(cases, *shape)
        for case, row in zip(cases.index, numbers, strict=True):
            draws.setdefault(case, []).append(row.sum().item())
        return numbers

    monkeypatch.setattr(Batch, "randn", recorded)
    results = []
    for batch_size in (8, 1):
        draws.clear()
        table = run(spec, task=f"{task_file}:targets={targets}", n=8, batch_size=batch_size)
        cases = table.cases.query("attack == @spec")
        results.append((table.images(spec), dict(draws), list(cases.flops)))
        for entry in cache.glob("v1/images/*/*.entry"):
            entry.unlink()
    (together, *rest), (alone, *same) = results
    assert rest[0] == same[0]
    assert rest[1] == pytest.approx(same[1], rel=0.15)
    # A signed step turns a gradient within rounding of zero into a whole step.
    assert (differences(together, alone) > 1).mean() < 0.002


@pytest.mark.parametrize("spec", [*ATTACKS, *BY_NAME])
def test_an_attack_leaves_no_trace_and_never_meets_the_judge(set_up, harness, task_file, spec):
    if "APGD" in spec:
        harness = Workbench(load_task(f"{task_file}:targets=none"))
    attack, _, context = set_up(spec, harness=harness)
    models, task = harness.models, harness.task
    networks = [models.classifier(model, False) for model in task.classifiers.values()]
    networks += [models.generator(False).unet, models.gan()]
    before = [{k: v.clone() for k, v in network.state_dict().items()} for network in networks]
    judged = []
    models.classifier(task.judges["judge"], True).register_forward_hook(lambda *_: judged.append(1))
    cases = harness.cases(0, 2)
    states = (torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate())

    results = list(attempt(attack, cases, context, models))

    assert [type(result) for result in results] == [Finished] * 2
    assert not judged
    assert torch.equal(states[0], torch.get_rng_state())
    assert (states[1] == np.random.get_state()[1]).all()
    assert states[2] == random.getstate()
    for network, state in zip(networks, before, strict=True):
        torch.testing.assert_close(network.state_dict(), state, atol=0, rtol=0)
        assert not any(part.training for part in network.modules())
        assert all(weight.grad is None for weight in network.parameters())


@pytest.mark.parametrize("targets", ["random", "none"])
@pytest.mark.parametrize(
    "spec",
    [
        *("advdiff", "advdiffuser", "ugan", "diffusion-attack", "pgd", "mifgsm"),
        *("tmdi", "ace", "semantic-adv", "stadv"),
    ],
)
def test_an_attack_beats_its_control(run, task_file, spec, targets):
    longer = {
        "ugan": ":steps=30,lambda1=0,lambda2=0,lr=1",
        "diffusion-attack": ":steps=30,lambda_adv=3",
    }
    table = run(spec + longer.get(spec, ""), task=f"{task_file}:targets={targets}", n=12)
    assert table.asr.iloc[-1] > table.asr.iloc[-2]


def fingerprint(run, spec):
    """The attack's change to the clean images: its mean size, and its projection on fixed noise."""
    table = run(spec)
    change = table.images(spec).astype(float) - table.images("clean")
    direction = torch.randn(change.shape, generator=tiny.seeded("fingerprint")).numpy()
    return [np.abs(change).mean(), (change * direction).sum() / change.size**0.5]


@pytest.mark.parametrize("spec", ATTACKS)
def test_results_change_only_with_the_version(run, harness, spec):
    """A failure means stale caches: raise the attack's version and update golden.json."""
    version, *expected = GOLDEN[spec]
    assert harness.choose("attack", spec).plugin().version == version
    assert fingerprint(run, spec) == pytest.approx(expected, abs=0.3)


def test_a_case_stops_at_the_margin_on_its_stored_image(run, set_up):
    spec = "diffusion-attack:steps=25,lambda_adv=1"
    table = run(spec, n=8)
    _, batch, context = set_up(spec, n=8)
    images = torch.from_numpy(table.images(spec)).permute(0, 3, 1, 2) / 255
    logits, target = context.victim(images), batch().target
    best_other = logits.scatter(1, target[:, None], -99).amax(1)
    lead = logits[range(8), target] - best_other
    early = torch.tensor(table.cases.query("attack == @spec").rounds.to_list()) < 25
    assert early.sum() > 0
    assert (lead[early] >= 1).all()


def test_cost_counts_each_pass_through_the_victim(run):
    victim = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 16 * 16, 3))
    table = run(["fgsm", "pgd:steps=7"], metric="cost", victim=victim)
    one_pass = 2 * 3 * 16 * 16 * 3 / 1e9
    assert list(table.cost) == pytest.approx([0, 2 * one_pass, 14 * one_pass, 16 * one_pass])
