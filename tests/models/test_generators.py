"""Each kind of generator against its own library, or against the plain version."""

from functools import partial
from pathlib import Path

import diffusers
import pytest
import torch

from bench import BenchError, to_sample
from bench.tasks.load import load_task
from tests.models import stand_ins
from tests.models.stand_ins import variant
from tests.reference.adm import Adm
from tests.workbench import Workbench

NOISE = torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
CLASSES = torch.tensor([2, 0])


def generator_of(task_file, precision="float32", compiles=False):
    harness = Workbench(load_task(task_file), "cpu", precision, compiles=compiles)
    return harness.models.generator(exact=False).given(CLASSES)


def save_unet(folder, prediction="epsilon", **settings):
    torch.manual_seed(0)
    blocks = {"down_block_types": ["DownBlock2D"] * 2, "up_block_types": ["UpBlock2D"] * 2}
    unet = diffusers.UNet2DModel(
        16, block_out_channels=(32, 32), layers_per_block=1, **blocks, **settings
    )
    scheduler = diffusers.DDIMScheduler(
        beta_end=0.002, prediction_type=prediction, timestep_spacing="trailing"
    )
    diffusers.DDIMPipeline(unet, scheduler).save_pretrained(folder, safe_serialization=False)
    return unet.eval().requires_grad_(False), scheduler


@pytest.mark.parametrize(
    "settings",
    [
        {"num_class_embeds": 3, "out_channels": 6},
        {"prediction": "v_prediction", "center_input_sample": True},
        {"prediction": "sample", "mid_block_type": None},
        {"time_embedding_type": "learned", "num_train_timesteps": 1000},
    ],
)
def test_any_unet_samples_as_diffusers_does(own_task, settings):
    unet, scheduler = save_unet(own_task.with_name("other"), **settings)
    conditional = "num_class_embeds" in settings
    task = variant(own_task, generator={"folder": "other", "steps": 5, "conditional": conditional})
    x = NOISE
    scheduler.set_timesteps(5)
    for t in scheduler.timesteps:
        output = unet(x, t, CLASSES if conditional else None).sample[:, :3]
        x = scheduler.step(output, t, x).prev_sample
    torch.testing.assert_close(generator_of(task).sample(NOISE), x, atol=1e-3, rtol=0)


def test_a_conditional_generator_draws_each_cases_source_and_cannot_purify(own_task, run):
    save_unet(own_task.with_name("other"), num_class_embeds=3)
    settings = {"folder": "other", "steps": 5}
    with pytest.raises(BenchError, match="conditional = true"):
        run(task=variant(own_task, generator=settings))
    task = variant(own_task, generator=settings | {"conditional": True}, confidence=0.0)
    # With no guidance, AdvDiff only redraws the clean image, if it is told the same class.
    table = run(unguided := "advdiff:s_ddim=0,a=0,passes=1", task=task, n=9)
    assert set(table.cases.source) == {0, 1, 2}
    assert abs(table.images(unguided).astype(int) - table.images("clean")).max() <= 1
    with pytest.raises(BenchError, match="told each image's class"):
        run(defense="diffpure", task=task)


@pytest.mark.parametrize(
    "adm",
    [
        Adm(classes=3, layers=2, multipliers=(1, 1, 2), attention_levels=(1, 2)),
        Adm(residual_resampling=False, scale_shift=False, heads=4, attention_levels=(0, 1)),
        Adm(new_attention_order=True),
        Adm(residual_resampling=False, attention_levels=()),
    ],
)
def test_a_converted_checkpoint_equals_openais_formulas(own_task, adm):
    weights = adm.random_weights()
    torch.save(weights, own_task.with_name("adm.pt"))
    settings = {"checkpoint": "adm.pt", "steps": 5, "conditional": bool(adm.classes)}
    settings |= {"heads": adm.heads} if adm.heads else {"head_channels": adm.head_channels}
    expected = adm(weights, NOISE, 400, CLASSES)[:, :3]

    def error(order):
        task = variant(own_task, generator=settings | {"new_attention_order": order})
        return (generator_of(task).noise(NOISE, 400) - expected).abs().max()

    assert error(adm.new_attention_order) < 1e-4
    assert error(not adm.new_attention_order) > 1e-2, "the order of q, k and v must matter"


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return (Path.touch, (self.marker,))


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("x.pt", {"generator": {"checkpoint": "x.pt", "heads": 1, "steps": 5}}),
        ("x.pt", {"victims": {"v": {"timm": "test_resnet", "weights": "x.pt"}}}),
        ("other/unet/diffusion_pytorch_model.bin", {"generator": {"folder": "other", "steps": 5}}),
    ],
)
def test_no_checkpoint_runs_code(own_task, run, file, settings):
    save_unet(own_task.with_name("other"))
    torch.save({"weight": Payload(marker := own_task.with_name("ran"))}, own_task.parent / file)
    with pytest.raises(BenchError, match=r"more than tensors|Cannot load"):
        run(task=variant(own_task, **settings))
    assert not marker.exists()


def latent_task(own_task, pipeline, name):
    pipeline.save_pretrained(own_task.with_name("latent"))
    generator = {"folder": "latent", "pipeline": name, "steps": 5}
    if name == "stable-diffusion":
        return variant(own_task, generator=generator)
    # DiT's pipeline takes class 1,000 for no class.
    classes = ["red", "green", "blue", *map("c{}".format, range(997))]
    model = {
        "folder": stand_ins.save_timm(own_task.with_name("wide"), "test_resnet", 1000),
        "size": 32,
    }
    judge = {
        "folder": stand_ins.save_timm(own_task.with_name("wide2"), "test_resnet", 1000),
        "size": 32,
    }
    models = {"victims": {"wide": model}, "auxiliary": model, "judges": {"judge": judge}}
    return variant(own_task, generator=generator, classes=classes, targets="random", **models)


@pytest.mark.parametrize("name", ["dit", "stable-diffusion"])
def test_a_latent_model_draws_what_its_pipeline_does_and_can_be_attacked(own_task, run, name):
    dit = name == "dit"
    pipeline = stand_ins.dit_pipeline() if dit else stand_ins.stable_diffusion_pipeline()
    task = latent_task(own_task, pipeline, name)
    asked = CLASSES.tolist() if dit else ["a photo of a blue", "a photo of a red"]
    random = partial(torch.Generator().manual_seed, 0)
    expected = pipeline(asked, num_inference_steps=5, generator=random(), output_type="pt").images
    generator = generator_of(task)
    drawn = generator.image(generator.sample(torch.randn(2, 4, 8, 8, generator=random())))
    torch.testing.assert_close(drawn, expected, atol=1e-4, rtol=0)

    attacks = ["advdiff:s_ddim=50", "advdiffuser", "diffusion-attack"]
    table = run(attacks, task=task, n=2)
    assert all((table.images(attack) != table.images("clean")).any() for attack in attacks)
    with pytest.raises(BenchError, match="is latent"):
        run("semdiff", task=task)


def test_inversion_leads_back_to_the_image(own_task):
    save_unet(own_task.with_name("other"))
    generator = generator_of(
        variant(own_task, generator={"folder": "other", "steps": 50, "clip": False})
    )
    clean = to_sample(NOISE.sigmoid())
    *_, (t, start, _) = generator.inversion(clean)
    assert (t, (start - clean).abs().mean() > 0.1) == (999, True)
    assert (generator.sample(start) - clean).abs().mean() < 0.02


def shift_gradient(generator, scale=1.0):
    features = generator.encode(NOISE, 599, 1)
    shift = torch.zeros_like(features.h, dtype=torch.float32).requires_grad_()
    (generator.decode(features, shift) * NOISE * scale).sum().backward()
    return shift.grad / scale


def test_tiny_gradients_survive_float16(task_file):
    exact, half = (shift_gradient(generator_of(task_file, p), 1e-9) for p in ("float32", "float16"))
    assert (half - exact).norm() < 0.02 * exact.norm()


def test_the_unet_compiles_whole_and_gives_the_same_gradient(task_file, monkeypatch):
    compiled = []

    def compile_whole(function, compile_=torch.compile):
        compiled.append(function.__name__)
        return compile_(function, backend="aot_eager", fullgraph=True)

    monkeypatch.setattr(torch, "compile", compile_whole)
    plain, fast = (shift_gradient(generator_of(task_file, compiles=each)) for each in (False, True))
    assert compiled == ["_encode", "_decode"]
    torch.testing.assert_close(fast, plain)


def test_a_node_without_a_compiler_runs_the_unet_as_it_is(task_file, monkeypatch):
    tried = []

    def no_compiler(graph, inputs):
        tried.append(graph)
        raise RuntimeError("Failed to find C compiler")

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=no_compiler))
    plain, same = (shift_gradient(generator_of(task_file, compiles=each)) for each in (False, True))
    assert tried
    torch.testing.assert_close(same, plain)
