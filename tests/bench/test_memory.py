"""Every stage on a device whose networks hold only a few images at once."""

import pandas as pd
import pytest
import torch

import bench


@pytest.fixture
def room_for(monkeypatch):
    def room_for(images, forward=torch.nn.Conv2d.forward):
        def limited(layer, batch):
            if len(batch) > images:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return forward(layer, batch)

        monkeypatch.setattr(torch.nn.Conv2d, "forward", limited)

    return room_for


def test_sampling_attacking_scoring_and_auditing_give_the_same_in_less_memory(
    run, task_file, room_for, tmp_path
):
    def figures(cache):
        table = run("advdiff", "jpeg", n=5, cache=tmp_path / cache)
        audit = bench.audit(task_file, n=5, precision="float32", cache=tmp_path / cache)
        return table[["n", "asr", "valid_asr", "fid"]], audit

    expected = figures("ample")
    room_for(2)
    for found, wanted in zip(figures("tight"), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted, rtol=0.02, atol=1e-3)


def test_a_device_with_no_room_at_all_is_named(run, room_for):
    run(n=2)
    room_for(0)
    with pytest.raises(bench.BenchError, match="memory"):
        run(n=3)
