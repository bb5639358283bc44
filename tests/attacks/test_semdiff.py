import pytest
import torch
from diffusers import DDIMScheduler

from bench import BenchError, Clip
from bench.attacks.semdiff.attack import SemDiff
from bench.attacks.semdiff.directions import Directions
from bench.attacks.semdiff.editing import AttributeSettings
from bench.attacks.semdiff.search import Search
from bench.attacks.semdiff.transforms import TRANSFORMS
from bench.interface.batch import Batch
from bench.tasks.case import TRAINING
from tests.models.stand_ins import save_clip
from tests.reference import semdiff as reference


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_zero_weights_without_boost_equal_diffusers_ddim(set_up, task_file, layer):
    attack, batch, context = set_up(f"semdiff:layer={layer},t_boost=0")
    cases = batch()
    search = Search(attack, context)
    images = search.sample(cases, search.starts(cases), torch.zeros(2, 2, 2, 1, 1))

    folder = task_file.parent / "unet"
    scheduler = DDIMScheduler.from_pretrained(folder, timestep_spacing="trailing")
    scheduler.set_timesteps(5)
    x = cases.noise
    for t in scheduler.timesteps:
        x = scheduler.step(context.generator.unet(x, t).sample, t, x, eta=0).prev_sample
    torch.testing.assert_close(images, (x + 1) / 2, atol=1e-5, rtol=0)
    torch.testing.assert_close(images, cases.clean, atol=0.51 / 255, rtol=0)


@pytest.mark.parametrize(
    "changes",
    [
        "layer=0",
        "layer=1,lambda1=2",
        "guide=latent",
        "guide=image,regions=2,relative=true,embed_target=true",
    ],
)
def test_passes_agree_with_plain_algorithm_2(set_up, offered, ddim, changes):
    attack, batch, context = set_up(f"semdiff:{changes}")
    outputs = list(attack.generate(batch(), context))

    models, weights = (ddim, context.victim, context.auxiliary, context.prepared), []
    passes = [images for images, *_ in reference.search(*models, batch(), attack, weights)]
    torch.testing.assert_close(offered, passes, atol=2e-4, rtol=0)
    noted = [output.notes["mean_weight"] for output in outputs]
    assert noted == pytest.approx(weights[-1].tolist(), abs=1e-4)
    assert (offered[0] - offered[-1]).abs().max() > 0.01


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_the_plain_split_of_the_unet_equals_a_hook_on_its_own_forward(ddim, layer):
    unet, x = ddim.unet, torch.randn(2, 3, 16, 16)
    plain, shifted = reference.both_noises(unet, x, 599, layer, lambda h, time: h.sin())
    torch.testing.assert_close(plain, unet(x, 599).sample)
    [unet.mid_block, *unet.up_blocks][layer].register_forward_hook(lambda _, __, h: h + h.sin())
    torch.testing.assert_close(shifted, unet(x, 599).sample)


def test_training_agrees_with_plain_algorithm_1(set_up, harness, ddim):
    attack, _, context = set_up("semdiff:attributes=fog,train_cases=2,train_batch=1")
    generator = context.generator
    cases = Batch.of(harness.cases(TRAINING, 2), context.device)
    features = generator.encode(cases.noise, 0, attack.layer)
    with harness.models.seeded(0):
        weights = dict(attack.new_functions(features, context).named_parameters())
    untrained = weights["0.last.weight"].detach().clone()

    for i in range(2):
        case = (cases.noise[[i]], cases.target[[i]])
        reference.train(ddim, context.victim, weights, TRANSFORMS["fog"], *case, attack)
    torch.testing.assert_close(dict(context.prepared), weights, atol=1e-3, rtol=1e-3)
    assert (weights["0.last.weight"] - untrained).abs().max() > 0.01


def test_guiding_at_the_image_is_exact_when_only_the_last_step_is_edited(set_up, offered):
    """There P_t is the finished image, so the two guides must give the same passes."""
    for guide in ("prediction", "image"):
        attack, batch, context = set_up(f"semdiff:t_start=199,t_edit=0,regions=2,guide={guide}")
        list(attack.generate(batch(), context))
    torch.testing.assert_close(offered[:3], offered[3:], atol=1e-5, rtol=0)
    assert not torch.allclose(offered[0], offered[2], atol=1e-3)


def test_line_search_raises_one_weight_by_equal_steps(set_up, offered):
    attack, batch, context = set_up("semdiff:single=sunny,line_step=-0.25,t_boost=0")
    outputs = list(attack.generate(batch(), context))
    weights = torch.zeros(2, 2, 2, 1, 1)
    weights[:, :, 1] = -0.75
    search = Search(attack, context)
    expected = search.sample(batch(), search.starts(batch()), weights)
    torch.testing.assert_close(offered[-1], expected)
    assert outputs[0].notes == {"rounds": 3, "mean_weight": 0.75}


def test_clean_attributes_are_trained_once_for_all_victims(run, cache):
    run("semdiff:lambda_adv=0", victim="all")
    assert len(list(cache.glob("v1/prepared/*"))) == 1
    run("semdiff", victim="all")
    assert len(list(cache.glob("v1/prepared/*"))) == 3


def test_search_settings_seed_and_targets_retrain_nothing(run, task_file, cache):
    run("semdiff:embed_target=true")
    run("semdiff:embed_target=true,passes=2,lambda1=0", seed=5, task=f"{task_file}:targets=none")
    assert len(list(cache.glob("v1/prepared/*"))) == 1


def test_class_defaults_are_the_papers():
    attack = SemDiff()
    assert (attack.passes, attack.lambda1, attack.lambda2) == (40, 1, 10)
    assert (attack.lambda_adv, attack.lambda_reg, attack.train_cases) == (1, 3, 1000)
    assert (attack.layer, attack.regions, attack.init_std, attack.guide) == (0, 1, 1, "prediction")


@pytest.fixture
def clip_folder(tmp_path):
    return save_clip(tmp_path / "clip")


def test_text_direction_is_equation_9_on_open_clips_own_embeddings(clip_folder):
    import open_clip
    from torchvision.transforms.functional import to_pil_image

    edited, source = torch.randint(256, (2, 1, 3, 16, 16)) / 255
    pair = "face -> smiling face"
    directions = Directions([pair], Clip(clip_folder, torch.device("cpu")))

    model, _, preprocess = open_clip.create_model_and_transforms(f"local-dir:{clip_folder}")
    texts = model.encode_text(open_clip.tokenize(["face", "smiling face"]), normalize=True)
    pictures = [to_pil_image((255 * image[0]).round().byte()) for image in (source, edited)]
    images = model.encode_image(torch.stack(list(map(preprocess, pictures))), normalize=True)
    cosine = torch.cosine_similarity(images.diff(dim=0), texts.diff(dim=0))
    loss = directions.losses([pair], edited[None], source)
    assert loss.item() == pytest.approx(1 - cosine.item(), abs=1e-4)
    assert directions.similarity[pair] == pytest.approx((texts[0] @ texts[1]).item(), abs=1e-5)


def test_text_pairs_and_transforms_run_together(run, clip_folder):
    attack = f"semdiff:attributes=face -> smiling face,fog,clip_folder={clip_folder}"
    table = run(attack)
    assert (table.images(attack) != table.images("clean")).any()


def test_clip_without_weights_is_refused(run, clip_folder):
    (clip_folder / "open_clip_model.safetensors").unlink()
    with pytest.raises(BenchError, match=r"open_clip_model\.safetensors"):
        run(f"semdiff:attributes=a -> b,clip_folder={clip_folder}")


@pytest.mark.parametrize("attribute", ["a -> a", "a ->", "a -> b -> c"])
def test_malformed_text_pairs_are_refused(attribute):
    with pytest.raises(ValueError, match="two different texts"):
        AttributeSettings(attributes=(attribute,))
