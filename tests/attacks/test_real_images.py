"""A task with a generator, whose cases are real images."""

import numpy as np
import pytest
import torch

import bench
from bench import Batch, BenchError, to_sample
from bench.tasks.load import load_task
from tests import tiny
from tests.models import stand_ins
from tests.models.test_generators import latent_task
from tests.workbench import Workbench

UNEDITED = [
    "semdiff:init_std=0,passes=1",
    "advdiff:s_ddim=0,a=0",
    "advdiff:s_ddpm=0,a=0,sampler=ddpm",
    "advdiffuser:radius=0",
    "advdiffuser:radius=0,inpaint=true",
]


@pytest.fixture
def pictures(tmp_path):
    return tiny.save_photos(tmp_path / "real", 6)


@pytest.fixture
def real(task_file, pictures, tmp_path):
    return f"{task_file}:path={tmp_path / 'real'}"


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_with_no_edit_an_attack_returns_the_image(run, real, pictures, precision):
    table = run(UNEDITED, task=real, n=3, precision=precision, batch_size=2)
    for attack in UNEDITED:
        assert np.abs(table.images(attack).astype(int) - pictures[:3]).max() <= 1, attack


def test_a_latent_model_returns_the_image_too(run, own_task, pictures, tmp_path):
    task = f"{latent_task(own_task, stand_ins.dit_pipeline(), 'dit')}:path={tmp_path / 'real'}"
    table = run(["advdiff:s_ddim=0,a=0", "advdiff:s_ddim=50"], task=task, n=2)
    assert (table.images("advdiff:s_ddim=0,a=0") == pictures[:2]).all()
    assert (table.images("advdiff:s_ddim=50") != pictures[:2]).any()


def test_an_edit_moves_the_path_by_what_the_network_makes_of_it(real):
    harness = Workbench(load_task(real))
    context = harness.context(harness.choose("attack", "advdiff"))
    cases, t = Batch.of(harness.cases(0, 2), "cpu"), 599
    free = context.generator
    on_path = free.diffuse(to_sample(cases.clean), t, cases.noise)
    moved = on_path + 0.1 * cases.randn(3, tiny.SIZE, tiny.SIZE)
    noise = cases.noise + free.noise(moved, t) - free.noise(on_path, t)
    expected = free.step(free.predict(moved, noise, t), noise, t)
    torch.testing.assert_close(context.clean_path(cases, t), on_path)
    torch.testing.assert_close(context.generator_for(cases).denoise(moved, t), expected)


def test_the_diffusion_attacks_gain_ground_and_diffpure_defends(run, real):
    attacks = ["semdiff:init_std=0", "advdiff", "advdiffuser"]
    table = run(attacks, "diffpure", "lead", task=real, n=6)
    leads = table.query("defense == 'none'").set_index("attack").lead
    assert (leads[attacks] > leads["clean"]).all()
    assert set(table.query("defense == 'diffpure'").n) == {6}


def test_attacks_that_cannot_start_from_an_image_say_so(run, real):
    class Resampler(bench.Attack):
        def uses(self):
            return {"generator"}

        def generate(self, cases, context):
            return context.generator.image(context.generator.sample(cases.noise))

    with pytest.raises(BenchError, match="cannot start from a real one"):
        run("ugan", task=real)
    with pytest.raises(BenchError, match="takes_real_images"):
        run(Resampler(), task=real)


def test_a_detector_is_calibrated_on_real_images(run, real, tmp_path):
    with pytest.raises(BenchError, match="Add --data"):
        run(defense="feature-squeezing", task=real)
    tiny.save_photos(tmp_path / "other", 10, seed=1)
    with pytest.raises(BenchError, match="5 calibration images are too few"):
        run(defense="feature-squeezing", task=real, data=tmp_path / "other")


def test_presets_for_real_images_apply_only_to_them(own_task, pictures, tmp_path):
    own_task.write_text(own_task.read_text() + "[attacks_on_real_images.advdiff]\npasses = 7\n")
    sampled, real = (load_task(f"{own_task}{path}") for path in ("", f":path={tmp_path / 'real'}"))
    assert sampled.attacks["advdiff"]["passes"] == real.as_filed.attacks["advdiff"]["passes"] == 3
    assert real.attacks["advdiff"] == {"t_start": 599, "s_ddim": 0.1, "passes": 7}


def test_photographs_are_attacked_and_calibrated_at_the_size_asked_for(run, task_file, tmp_path):
    tiny.save_photos(tmp_path / "scored", 2)
    tiny.save_photos(tmp_path / "other", 40, seed=1)
    task = f"{task_file.with_name('album.toml')}:path={tmp_path / 'scored'},size=24"
    table = run("fgsm", "feature-squeezing", task=task, data=tmp_path / "other")
    assert table.images("fgsm").shape == (2, 24, 24, 3)
    assert load_task(task).as_filed.size == 24
    with pytest.raises(BenchError, match="fixes its `size`"):
        load_task(f"{task_file}:size=24")
