"""Random-weight models of the real classes, saved as their loaders expect to find them."""

import json

import diffusers
import timm
import tomlkit
import torch
from safetensors.torch import save_file

from tests.reference.adm import Adm

ADM_256 = Adm(256, (1, 1, 2, 2, 4, 4), 2, (3, 4, 5), classes=1000, head_channels=64)
CELEBAHQ_256 = {
    "sample_size": 256,
    "block_out_channels": (128, 128, 256, 256, 512, 512),
    "down_block_types": ["DownBlock2D"] * 4 + ["AttnDownBlock2D", "DownBlock2D"],
    "up_block_types": ["UpBlock2D", "AttnUpBlock2D"] + ["UpBlock2D"] * 4,
    "attention_head_dim": None,
    "downsample_padding": 0,
    "flip_sin_to_cos": False,
    "freq_shift": 1,
    "norm_eps": 1e-6,
}


def save_toml(file, settings):
    file.write_text(tomlkit.dumps(settings))
    return file


def variant(task_file, **settings):
    """A task beside the given one that extends it."""
    return save_toml(task_file.with_name("variant.toml"), {"extends": str(task_file)} | settings)


def save_timm(folder, architecture, classes, **arguments):
    torch.manual_seed(0)
    network = timm.create_model(architecture, num_classes=classes, **arguments)
    folder.mkdir(parents=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": architecture, "num_classes": classes, "model_args": arguments}
    (folder / "config.json").write_text(
        json.dumps(config | {"pretrained_cfg": network.pretrained_cfg})
    )
    return str(folder)


def save_clip(folder):
    import open_clip

    vision = {"image_size": 16, "layers": 1, "width": 16, "head_width": 8, "patch_size": 4}
    config = {
        "embed_dim": 8,
        "vision_cfg": vision,
        "text_cfg": {"width": 16, "heads": 2, "layers": 1},
    }
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.manual_seed(0)
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    return folder


def save_biggan(config_file, weights_file):
    from pytorch_pretrained_biggan import BigGAN, BigGANConfig

    layers = [(False, 16, 16), (True, 16, 8), (True, 8, 4), (True, 4, 2), (False, 2, 1)]
    config = BigGANConfig(32, channel_width=4, layers=layers, attention_layer_position=2)
    torch.manual_seed(0)
    network = BigGAN(config)
    torch.nn.init.ones_(network.generator.bn.weight)
    torch.nn.init.zeros_(network.generator.bn.bias)
    for _ in range(5):  # Spectral normalisation settles over a few passes.
        network(torch.randn(1, 128), torch.eye(1000)[:1], 1.0)
    config_file.write_text(config.to_json_string())
    torch.save(network.state_dict(), weights_file)
    return network.eval()


def _vae():
    blocks = {
        "down_block_types": ["DownEncoderBlock2D"] * 2,
        "up_block_types": ["UpDecoderBlock2D"] * 2,
    }
    return diffusers.AutoencoderKL(block_out_channels=(8, 8), norm_num_groups=4, **blocks)


def _scheduler():
    return diffusers.DDIMScheduler(
        beta_end=0.002, clip_sample=False, steps_offset=1, timestep_spacing="trailing"
    )


def dit_pipeline():
    torch.manual_seed(0)
    transformer = diffusers.DiTTransformer2DModel(2, 4, 4, 8, 1, sample_size=8)
    return diffusers.DiTPipeline(transformer.eval(), _vae(), _scheduler())


def stable_diffusion_pipeline():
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
    return diffusers.StableDiffusionPipeline(
        vae=_vae(),
        text_encoder=transformers.CLIPTextModel(text),
        tokenizer=transformers.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=16),
        unet=unet,
        scheduler=_scheduler(),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
