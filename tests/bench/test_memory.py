"""Every stage on a device whose networks hold only a few images at once."""

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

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


def test_attributes_trained_one_at_a_time_equal_those_trained_together(
    own_task, room_for, tmp_path
):
    def trained(cache):
        trainer = bench.Trainer(own_task, precision="float32", cache=tmp_path / cache, force=True)
        return load_file(*trainer.attack("semdiff"))

    together = trained("ample")
    room_for(2)
    torch.testing.assert_close(trained("tight"), together, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(
    "command",
    [
        "gan --steps 2 --data DATA",
        "classifier first --data DATA",
        "classifier robust --adversarial 4 --data DATA",
        "judge --data DATA",
        "defense srnet",
    ],
)
def test_training_that_needs_its_whole_batch_says_so(cli, own_task, room_for, command):
    room_for(2)
    arguments = command.replace("DATA", str(own_task.with_name("data.parquet"))).split()
    finished = cli("train", *arguments, "--task", own_task, "--force")
    assert finished.exit_code == 2
    assert "does not fit in the device's memory" in finished.stderr
