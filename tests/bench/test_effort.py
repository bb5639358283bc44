"""Ranked rows all stop at the margin, or all spend their budget."""

import numpy as np
import pytest
import torch

import bench


@pytest.mark.parametrize("targets", ["random", "none"])
@pytest.mark.parametrize("attack", ["pgd:steps=3,", "mifgsm:steps=3,", "fgsm:"])
def test_a_baseline_that_may_stop_takes_torchattacks_steps(
    run, task_file, offered, attack, targets
):
    theirs, ours = f"{attack}eps=8/255", f"{attack}stop=true"
    table = run([theirs, ours], task=f"{task_file}:targets={targets}")
    # A signed step turns a gradient within rounding of zero into a whole step.
    assert (table.images(theirs) != table.images(ours)).mean() < 0.01
    assert (table.images(ours) != table.images("clean")).mean() > 0.3


def test_the_rule_changes_baselines_and_costs_other_attacks_nothing(run, task_file):
    attacks = ["pgd:eps=0.3,steps=40", "advdiff"]
    own = run(attacks, metric="lead")
    ruled = run(attacks, metric="lead", task=f"{task_file}:effort=margin")
    assert list(ruled.generated) == [0, 4, 0, 0]
    assert ruled.ranked.all()
    assert 1 <= ruled.lead[1] < own.lead[1] / 2


def test_under_budget_every_round_is_taken(run, task_file):
    attack = "diffusion-attack:steps=25,lambda_adv=1"
    early, spent = (run(attack, task=task) for task in (task_file, f"{task_file}:effort=budget"))
    assert early.cases.rounds.min() < 25 == spent.cases.rounds.min()
    assert spent.ranked.all()


@pytest.mark.parametrize(("effort", "ranked"), [("margin", [1, 0, 1]), ("budget", [1, 1, 0])])
def test_an_attack_that_follows_another_rule_is_unranked(run, task_file, effort, ranked):
    class RunsOn(bench.Attack):
        def generate(self, cases, context):
            return cases.clean

    class StopsByItself(bench.Attack):
        def generate(self, cases, context):
            context.surplus(cases.clean, cases)
            return cases.clean

    table = run([RunsOn(), StopsByItself()], task=f"{task_file}:effort={effort}")
    assert list(table.ranked[:3]) == ranked


def test_lead_is_the_goals_logit_less_the_best_other(run, harness, task_file):
    victim = harness.models.classifier(harness.task.victims["first"], True)
    # The same clean images meet three goals, and the first run stores no lead for the others.
    for task in (task_file, f"{task_file}:targets=random", f"{task_file}:targets=none"):
        table = run(metric="lead", task=task, n=6)
        logits, cases = victim(bench.to_floats(table.images("clean"))), table.cases
        targeted = cases.target.notna().all()
        goal = torch.tensor(list(cases.target if targeted else cases.source))[:, None]
        advantage = logits.gather(1, goal)[:, 0] - logits.scatter(1, goal, -99).amax(1)
        expected = advantage.numpy() * (1 if targeted else -1)
        np.testing.assert_allclose(list(cases.lead), expected, atol=1e-4)
        assert table.lead[0] == pytest.approx(expected.mean(), abs=1e-4)
