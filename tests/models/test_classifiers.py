import threading
import warnings
from argparse import Namespace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file

from bench import BenchError, ClassifierSpec, load_classifier, to_floats
from bench.keys import file_digest
from bench.tasks.load import load_task
from tests import tiny
from tests.models import stand_ins
from tests.models.stand_ins import variant
from tests.models.test_generators import Payload
from tests.workbench import Workbench

SMALL = np.random.default_rng(0).integers(60, 196, (12, 12, 3), dtype=np.uint8)
PICTURE = Image.fromarray(SMALL).resize((256, 256), Image.Resampling.BICUBIC)
IMAGES = to_floats(np.array(PICTURE)[None])

FACTORY = """
import torch
from pathlib import Path

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3 * 16 * 16, 3)

    def forward(self, x):
        return self.layer(x.view(len(x), -1))

def plain():
    return Net()

def loading():
    net = Net()
    net.load_state_dict(torch.load(Path(__file__).with_name("state.pt")))
    return net
"""


def victim_of(task_file, name):
    harness = Workbench(load_task(task_file), "cpu", "float32")
    return harness.models.classifier(harness.planner.victims([name])[0].network, exact=True)


def test_a_timm_name_brings_its_own_preprocessing():
    theirs = timm.create_model("resnet18", pretrained=True).eval()
    preprocess = timm.data.create_transform(**timm.data.resolve_model_data_config(theirs))
    ours = load_classifier(ClassifierSpec(timm="resnet18"))
    for picture in (PICTURE, PICTURE.resize((64, 64))):
        given = ours.normalised(to_floats(np.array(picture)[None]))
        # Pillow rounds to 8 bits after each axis, and one level is 0.017 here.
        torch.testing.assert_close(given, preprocess(picture)[None], atol=0.03, rtol=0)
    torch.testing.assert_close(ours(IMAGES), theirs(ours.normalised(IMAGES)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("form", ["safetensors", "plain", "checkpoint"])
def test_a_torchvision_network_loads_a_users_file(tmp_path, form):
    theirs = torchvision.models.resnet18(num_classes=5).eval()
    state, file = theirs.state_dict(), tmp_path / f"weights.{form}"
    if form == "checkpoint":
        state = {"epoch": 3, "state_dict": {f"module.{name}": t for name, t in state.items()}}
    (save_file if form == "safetensors" else torch.save)(state, file)
    expected = theirs(torchvision.models.ResNet18_Weights.DEFAULT.transforms()(PICTURE)[None])
    ours = load_classifier(ClassifierSpec(torchvision="resnet18", weights=file))
    torch.testing.assert_close(ours(IMAGES), expected, atol=0.02, rtol=0)
    with pytest.raises(BenchError, match="for another network"):
        load_classifier(ClassifierSpec(torchvision="resnet34", weights=file))


def test_torchvisions_own_weights_are_used_only_if_their_hash_is_right(tmp_path, monkeypatch):
    theirs = torchvision.models.squeezenet1_1().eval()
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(theirs.state_dict(), file := tmp_path / "state.pth")
    file = file.rename(tmp_path / f"hub/checkpoints/net-{file_digest(file)[:8]}.pth")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    weights = torchvision.models.SqueezeNet1_1_Weights.DEFAULT
    monkeypatch.setattr(weights.value, "url", file.as_uri())
    spec = ClassifierSpec(torchvision="squeezenet1_1")
    expected = theirs(weights.transforms()(PICTURE)[None])
    torch.testing.assert_close(load_classifier(spec)(IMAGES), expected, atol=0.02, rtol=0.02)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(BenchError, match="is damaged"):
        load_classifier(spec)

    torch.save(Payload(tmp_path / "ran"), file)
    file = file.rename(file.with_name(f"net-{file_digest(file)[:8]}.pth"))
    monkeypatch.setattr(weights.value, "url", file.as_uri())
    with pytest.raises(BenchError, match="as tensors only"):
        load_classifier(spec)
    assert not (tmp_path / "ran").exists()


def test_a_factory_is_keyed_by_the_weights_that_it_ends_up_with(run, tmp_path):
    (tmp_path / "nets.py").write_text(FACTORY)
    state = tmp_path / "state.pt"

    def generated(seed):
        torch.manual_seed(seed)
        torch.save(
            {f"layer.{k}": v for k, v in torch.nn.Linear(768, 3).state_dict().items()}, state
        )
        victims = [f"{tmp_path}/nets.py:loading", f"{tmp_path}/nets.py:plain:weights={state}"]
        table = run("fgsm", victim=victims)
        assert (table.images("fgsm", victims[0]) == table.images("fgsm", victims[1])).all()
        return list(table.query("attack == 'fgsm'").generated)

    assert [generated(0), generated(0), generated(1)] == [[4, 4], [0, 0], [4, 4]]


def test_outputs_give_each_class_the_total_probability_of_its_group(own_task):
    folder = stand_ins.save_timm(own_task.with_name("wide"), "test_resnet", 5)
    task = variant(own_task, victims={"v": {"folder": folder, "outputs": [4, [0, 2], [1]]}})
    p = load_classifier(ClassifierSpec(folder=folder))(IMAGES)[0].softmax(0)
    grouped = torch.stack([p[4], p[0] + p[2], p[1]])
    torch.testing.assert_close(victim_of(task, "v")(IMAGES)[0].softmax(0), grouped / grouped.sum())


def test_zero_shot_equals_open_clips_own_and_serves_as_judge(own_task, run):
    import open_clip

    folder = stand_ins.save_clip(own_task.with_name("clip"))
    spec = {"folder": "clip", "zero_shot": "a {} thing"}
    model, _, preprocess = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    small = Image.fromarray(SMALL).resize((16, 16))
    texts = open_clip.tokenize([f"a {name} thing" for name in ("red", "green", "blue")])
    expected, _ = model.eval().get_logits(preprocess(small)[None], texts)
    ours = victim_of(variant(own_task, victims={"clip": spec}), "clip")
    torch.testing.assert_close(ours(to_floats(np.array(small)[None])), expected, atol=1e-4, rtol=0)

    task = variant(own_task, judges={"clip": spec})
    assert run(task=task, metric="validity").validity.all()
    with pytest.raises(BenchError, match="shares its backbone"):
        run(f"semdiff:attributes=a -> b,clip_folder={folder}", task=task)


@pytest.mark.parametrize(
    ("victim", "message"),
    [
        ("timm:resnet1", "Did you mean 'resnet1"),
        ("torchvision:resnet50.V9", "Unknown weights of resnet50"),
        ("timm:resnet18:wieghts=x", "Did you mean 'weights'"),
        ("timm:vit_base_patch14_reg4_dinov2", "shares its backbone"),
        ("resnet18", "Or write timm:NAME"),
    ],
)
def test_mistaken_victims_are_named(cli, victim, message):
    result = cli("run", "--victim", victim)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_fine_tuning_learns_the_users_classes(own_task, cli):
    victim = {"folder": "second", "size": 32, "weights": "$WEIGHTS/tuned.safetensors"}
    task = variant(own_task, victims={"tuned": victim})
    refused = cli("run", "--task", task)
    assert "bench train classifier tuned --task variant --data" in refused.stderr
    data = own_task.with_name("data.parquet")
    trained = cli("train", "classifier", "tuned", "--task", task, "--data", data, "--epochs", 150)
    assert "12 of 12 held-out" in trained.stdout, trained.output
    assert cli("run", "--task", task).exit_code == 0


@pytest.mark.parametrize("name", ["inception_v3", "googlenet"])
def test_an_inception_from_a_file_transforms_its_input_once(tmp_path, name):
    theirs = torchvision.models.get_model(name, transform_input=True, init_weights=False).eval()
    torch.save(theirs.state_dict(), file := tmp_path / "net.pth")
    preset = torchvision.models.get_model_weights(name).DEFAULT.transforms()
    # Random layers forget their input, so it is the first one that is compared.
    first_input = []
    for changes in ({}, {"mean": (0.5,) * 3, "std": (0.5,) * 3}):
        with warnings.catch_warnings(action="error"):
            ours = load_classifier(
                ClassifierSpec(torchvision=name, weights=file, size=96, **changes)
            )
        next(ours.backbone.children()).register_forward_pre_hook(lambda _, x: first_input.extend(x))
        ours(IMAGES[..., :96, :96])
    normalised = torchvision.transforms.Normalize(preset.mean, preset.std)(IMAGES[..., :96, :96])
    torch.testing.assert_close(first_input, [theirs._transform_input(normalised)] * 2)


@pytest.fixture(scope="module")
def state():
    return timm.create_model("test_resnet", num_classes=5).state_dict()


def from_file(file):
    return load_classifier(ClassifierSpec(timm="test_resnet", weights=file)).backbone.state_dict()


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(("wrapper", "prefix"), [("state_dict", "module.net."), ("best", "")])
def test_checkpoints_as_training_scripts_save_them(tmp_path, state, wrapper, prefix, zipped):
    extras = {"args": Namespace(out=tmp_path), "score": np.float32(0.5), "curve": np.zeros(3)}
    checkpoint = {wrapper: {prefix + name: t for name, t in state.items()}} | extras
    torch.save(checkpoint, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(from_file(tmp_path / "a.pt"), state)


def test_what_is_wrong_with_a_checkpoint_is_named(tmp_path, state):
    mistakes = {
        r"more than tensors \(fractions\.Fraction\)": {"model": state, "eps": Fraction(8, 255)},
        r"the state dicts \['student', 'teacher'\]": {"student": state, "teacher": state},
        "further 1 weights, such as 'normalise.mean'": state | {"normalise.mean": torch.ones(3)},
        "lacks .* 'conv1.0.weight', and .* 'xconv1.0.weight'": {f"x{n}": state[n] for n in state},
        "size mismatch for bn1.bias": state | {"bn1.bias": torch.ones(1)},
    }
    for message, checkpoint in mistakes.items():
        torch.save(checkpoint, tmp_path / "a.pt")
        with pytest.raises(BenchError, match=message):
            from_file(tmp_path / "a.pt")


@pytest.mark.parametrize("name", ["a.pt", "a.safetensors"])
@pytest.mark.parametrize("keep", [0, 3, 5000, -1])
def test_weights_that_are_cut_short_are_called_damaged(tmp_path, state, name, keep):
    (torch.save if name == "a.pt" else save_file)(state, file := tmp_path / name)
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(BenchError, match=f"{name} is damaged"):
        from_file(file)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("first/model.safetensors", "version https://git-lfs", "safetensors is damaged"),
        ("unet/diffusion_pytorch_model.safetensors", "", "safetensors is damaged"),
        ("first/config.json", '{"archi', "config.json is damaged"),
        ("first/config.json", '{"model_type": "vit"}', "transformers model.*`factory`"),
        ("first/config.json", "{}", "lacks 'architecture'"),
    ],
)
def test_what_is_wrong_with_a_model_folder_is_named(run, own_task, file, text, message):
    (own_task.parent / file).write_text(text)
    with pytest.raises(BenchError, match=message):
        run(task=own_task)


class Answering(torch.nn.Sequential):
    def __init__(self, wrap=lambda logits: logits):
        super().__init__(torch.nn.Flatten(), torch.nn.Linear(3 * 16 * 16, 3))
        self[1].weight.data = torch.randn(3, 768, generator=tiny.seeded("live")).half().float()
        self[1].bias.data.zero_()
        self.wrap = wrap

    def forward(self, images):
        return self.wrap(super().forward(images))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_live_modules_as_people_have_them(run):
    half, normed = Answering().half(), Answering()
    torch.nn.utils.weight_norm(normed[1])
    traced = torch.jit.trace(Answering(), torch.rand(1, 3, 16, 16))
    named = [Answering(lambda x: {"logits": x}), Answering(lambda x: SimpleNamespace(logits=x))]
    expected = run("fgsm", victim=Answering()).images("fgsm")
    for victim in (half, normed, traced, *named):
        np.testing.assert_array_equal(run("fgsm", victim=victim).images("fgsm"), expected)
    assert half[1].weight.dtype == torch.float16
    assert all(weight.requires_grad and weight.grad is None for weight in traced.parameters())
    with pytest.raises(BenchError, match="Answering returned a tuple"):
        run(victim=Answering(lambda x: (x, x)))
    with pytest.raises(BenchError, match=r"Cannot copy .*file\.py:function"):
        run(victim=Answering(threading.Lock()))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_factory_may_trace_its_network(run, tmp_path):
    traced = "def traced():\n    return torch.jit.trace(Net(), torch.zeros(1, 3, 16, 16))"
    (tmp_path / "nets.py").write_text(FACTORY.replace("len(x)", "x.shape[0]") + traced)
    plain, traced = (run("fgsm", victim=f"{tmp_path}/nets.py:{f}") for f in ("plain", "traced"))
    np.testing.assert_array_equal(traced.images("fgsm"), plain.images("fgsm"))
