"""When `auto` gives up on a case."""

import torch

from bench.attacks.auto.pace import Pace


def given_up_at(lead_in_round, budget=100, earliest=30):
    pace = Pace(budget, earliest)
    for taken in range(1, budget + 1):
        if not pace.hopeful([7], torch.tensor([lead_in_round(taken)]))[0]:
            return taken
    return None


def test_a_case_on_course_to_break_within_the_budget_goes_on():
    assert given_up_at(lambda taken: taken - 99.5) is None


def test_a_case_that_would_break_just_after_the_budget_is_given_up_at_the_earliest_round():
    assert given_up_at(lambda taken: taken - 100.5) == 30


def test_a_case_that_stalls_is_given_up_once_its_later_half_shows_no_gain():
    assert given_up_at(lambda taken: min(taken, 40) - 50.0) in range(41, 81)


def test_a_lead_that_never_moves_is_no_reason_to_give_up():
    assert given_up_at(lambda _: -5.0) is None
