"""A style from a prompt, through a real diffusers pipeline with small random weights."""

import pytest

from bench import BenchError
from tests.models.stand_ins import stable_diffusion_pipeline


@pytest.fixture
def pipeline_folder(tmp_path):
    stable_diffusion_pipeline().save_pretrained(tmp_path / "pipeline")
    return tmp_path / "pipeline"


def test_each_prompt_is_drawn_once_and_sets_the_style(run, pipeline_folder, cache):
    settings = f"diffusion-attack:pipeline_folder={pipeline_folder},pipeline_steps=2"
    specs = [
        f"{settings},prompt=moss",
        f"{settings},prompt=rust",
        f"{settings},prompt=moss,steps=2",
    ]
    table = run(specs, victim="all", n=1)
    assert len(list(cache.glob("v1/prepared/*"))) == 2
    assert (table.images(specs[0]) != table.images(specs[1])).any()


def test_a_pipeline_that_cannot_be_loaded_says_what_to_do(run, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(BenchError, match="give style=FILE"):
        run(f"diffusion-attack:prompt=moss,pipeline_folder={tmp_path / 'empty'}")
