"""A style from a prompt, through a real diffusers pipeline with small random weights."""

import pytest
import torch

from bench import BenchError


@pytest.fixture
def pipeline_folder(tmp_path):
    import diffusers
    import transformers

    torch.manual_seed(0)
    letters = [f"{letter}{end}" for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
    vocabulary = {
        token: i for i, token in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])
    }
    text = transformers.CLIPTextConfig(
        vocab_size=len(vocabulary),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        bos_token_id=0,
        eos_token_id=1,
    )
    unet = diffusers.UNet2DConditionModel(
        sample_size=8,
        block_out_channels=(8,),
        down_block_types=("CrossAttnDownBlock2D",),
        up_block_types=("CrossAttnUpBlock2D",),
        norm_num_groups=4,
        cross_attention_dim=8,
        attention_head_dim=2,
    )
    diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4),
        text_encoder=transformers.CLIPTextModel(text),
        tokenizer=transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=16),
        unet=unet,
        scheduler=diffusers.DDIMScheduler(clip_sample=False, steps_offset=1),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(tmp_path / "pipeline")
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
