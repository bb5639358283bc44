"""Doing less work must change no result."""

import pytest
import torch

import bench
from bench.models.unet import SplitUnet


class Slow(bench.Attack):
    """Case i succeeds in round 1 + i % 4. It runs out of memory above `fits` cases."""

    fits: int = 99

    def terms(self, task):
        return bench.Terms(refills=True)

    def generate(self, cases, context):
        stopping = bench.Stopping(
            cases, context, 9, lambda new: SEEN.append(new.index) or new.index
        )
        while cases := stopping.cases:
            assert stopping.states == list(cases.index)
            if len(cases) > self.fits and max(stopping.taken) > 0:
                raise torch.OutOfMemoryError
            ROUNDS.append(cases.index)
            context.victim(cases.clean)
            done = torch.tensor(
                [t >= i % 4 for i, t in zip(cases.index, stopping.taken, strict=True)]
            )
            yield from stopping.offer(cases.clean, held=~done)


SEEN, ROUNDS = [], []


@pytest.fixture
def slow(run, monkeypatch):
    SEEN.clear()
    ROUNDS.clear()
    monkeypatch.setattr(
        bench.Context, "surplus", lambda self, images, cases: torch.ones(len(cases))
    )
    return lambda **p: run(Slow(**p), n=16, batch_size=4).cases.query("attack != 'clean'")


def test_the_batch_stays_full_and_each_case_pays_for_its_own_rounds(slow):
    cases = slow()
    assert list(cases.rounds) == [1, 2, 3, 4] * 4
    assert (cases.flops / cases.rounds).nunique() == 1
    assert list(map(len, ROUNDS)) == [4] * 9 + [2, 1, 1]
    assert list(map(len, SEEN)) == [4] * 4


def test_running_out_of_memory_halves_the_batch_and_keeps_what_is_finished(slow, capsys):
    assert list(slow(fits=2).rounds) == [1, 2, 3, 4] * 4
    assert "Going on with 2 cases" in capsys.readouterr().err
    assert sum(0 in batch for batch in ROUNDS) == 1
    with pytest.raises(bench.BenchError, match="One case does not fit"):
        slow(fits=0)


@pytest.mark.parametrize("attack", ["semdiff", "advdiff", "advdiffuser", "ugan"])
def test_a_refilled_batch_gives_the_images_and_costs_of_a_whole_one(run, tmp_path, attack):
    whole, refilled = (run(attack, n=7, batch_size=b, cache=tmp_path / str(b)) for b in (7, 2))
    assert (abs(whole.images(attack).astype(int) - refilled.images(attack)) > 1).mean() < 0.002
    assert list(whole.cases.rounds.dropna()) == list(refilled.cases.rounds.dropna())
    assert whole.cost.iloc[-1] == pytest.approx(refilled.cost.iloc[-1], rel=1e-3)


def test_attacks_share_the_clean_path_and_are_still_charged_for_it(run, tmp_path, monkeypatch):
    attack, steps, encode = "advdiffuser:t_start=399,passes=1", [], SplitUnet.encode
    alone = run(attack, cache=tmp_path / "alone")
    run("advdiff")
    monkeypatch.setattr(SplitUnet, "encode", lambda *call: steps.append(call[2]) or encode(*call))
    second = run(attack)
    assert steps == [599, 399, 199]
    assert (second.images(attack) == alone.images(attack)).all()
    assert list(second.cost) == list(alone.cost)
