"""Image metrics in `bench run` and `bench score`."""

import json
import shutil
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageFilter
from skimage import data

import bench
from bench.compute import encode
from bench.pipeline.metrics import Measurer
from tests import tiny


@pytest.fixture
def score(cli, task_file):
    """The figures of `bench score`, with FID and KID on a tiny encoder."""

    def score(folder, *options, metrics=("fid", "kid")):
        tiny_encoder = f":weights={task_file.parent / 'second'}"
        specs = [f"--metric={name}{tiny_encoder * (name in ('fid', 'kid'))}" for name in metrics]
        result = cli("score", folder, *specs, *options, "--format", "json")
        assert result.exit_code == 0, result.stderr
        return list(json.loads(result.stdout)["rows"][0]["metrics"].values())

    return score


def test_the_default_columns_name_their_encoder_and_reference(cli, task_file):
    lines = cli("run", "--task", task_file, "--format", "md").stdout.splitlines()
    assert lines[0] == "| attack | defense | n | asr | valid_asr | kid | fid | cost |"
    assert any(
        line.startswith("kid: all attempts against the clean images, in inception-v3")
        for line in lines
    )


def test_no_figure_depends_on_file_order_or_batch_size(score, tmp_path):
    tiny.save_photos(tmp_path / "made", 7)
    tiny.save_photos(tmp_path / "real", 9, seed=1)
    first = score(tmp_path / "made", "--reference", tmp_path / "real")
    for number in range(7):
        (tmp_path / "made" / f"{number}.png").rename(tmp_path / "made" / f"x{9 - number}.PNG")
    again = score(
        tmp_path / "made",
        "--reference",
        tmp_path / "real",
        "--batch-size=2",
        "--cache",
        tmp_path / "new",
    )
    assert again == [pytest.approx(figure, rel=1e-3, abs=1e-7) for figure in first]
    assert score(tmp_path / "real", "--reference", tmp_path / "real")[0]["value"] == 0


def test_features_are_cached_for_each_image_and_shared_by_fid_and_kid(score, tmp_path, monkeypatch):

    tiny.save_photos(tmp_path / "made", 4)
    tiny.save_photos(tmp_path / "real", 3, seed=1)
    decoded = []
    monkeypatch.setattr(
        encode, "read_image", lambda file: decoded.append(file) or bench.read_image(file)
    )
    score(tmp_path / "made", "--reference", tmp_path / "real")
    assert len(decoded) == 7
    Image.new("RGB", (30, 9), "red").save(tmp_path / "made" / "new.jpg")
    assert score(tmp_path / "made", "--reference", tmp_path / "real")[0]["n"] == 5
    assert len(decoded) == 8


def test_distances_pair_files_by_name(cli, score, tmp_path):
    pictures = tiny.save_photos(tmp_path / "real", 3)
    (tmp_path / "made").mkdir()
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels ^ 4).save(tmp_path / "made" / f"{number}.bmp")
    options = ("--reference", tmp_path / "real")
    assert score(tmp_path / "made", *options, metrics=["linf"])[0]["value"] == pytest.approx(
        4 / 255
    )
    shutil.copy(tmp_path / "made" / "0.bmp", tmp_path / "made" / "extra.bmp")
    assert (
        "named like extra.bmp" in cli("score", tmp_path / "made", *options, "--metric=linf").stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metric=fid", "Add --reference DIR"),
        ("--metric=asr", "needs a victim"),
        ("--metric=fdi", "'fid'?"),
    ],
)
def test_mistakes(cli, tmp_path, options, message):
    tiny.save_photos(tmp_path / "made", 1)
    result = cli("score", tmp_path / "made", options)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_scoring_does_not_hold_the_images(score, tmp_path):
    peaks = []
    for count in (20, 20, 200):
        folder = tmp_path / f"{len(peaks)}"
        folder.mkdir()
        for number in range(count):
            Image.new("RGB", (300, 300), (number, len(peaks), 0)).save(folder / f"{number}.png")
        tracemalloc.start()
        score(folder, "--reference", folder, metrics=["l2"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 180 * 300 * 300 * 3 / 10


def test_successes_only_is_named_and_shown_beside_the_control_at_its_n(cli, run, own_task):
    cli("train", "reference", "--task", own_task, "--data", own_task.parent / "data.parquet")
    metric, attack = "fid:images=successes,reference=real", "fgsm:eps=0.01"
    table = run(attack, metric=metric, task=own_task, n=12)
    assert 2 <= table[f"{metric}_n"][1] == 12 * table.asr[1] < 12
    assert table[f"{metric}_method"][1].startswith("successes only against real images")
    printed = cli(
        "run", "--task", own_task, "--attack", attack, "--metric", metric, "-n", 12
    ).stdout
    assert "(clean " in printed


def test_a_missing_reference_is_never_swapped_for_another(run):
    with pytest.raises(bench.BenchError, match="no real images to compare with"):
        run(metric="kid:reference=real")


def test_blur_and_noise_raise_fid_and_kid_on_the_real_inception(cli, tmp_path):
    photos = (data.astronaut(), data.coffee(), data.chelsea(), data.rocket())
    crops = [photo[top : top + 128, 100:228] for photo in photos for top in (20, 150)]
    noise = np.random.default_rng(0).normal(size=crops[0].shape)
    damages = {
        "blur": lambda crop, level: Image.fromarray(crop).filter(ImageFilter.GaussianBlur(level)),
        "noise": lambda crop, level: Image.fromarray(
            (crop + 12 * level * noise).clip(0, 255).astype("u1")
        ),
    }
    for name, damage in damages.items():
        figures = []
        for level in (0, 1, 4):
            folder = tmp_path / f"{name}{level}"
            folder.mkdir()
            for number, crop in enumerate(crops):
                damage(crop, level).save(folder / f"{number}.png")
            output = cli(
                "score", folder, "--reference", tmp_path / f"{name}0", "--format=json"
            ).stdout
            figures.append([m["value"] for m in json.loads(output)["rows"][0]["metrics"].values()])
        assert (np.diff(figures, axis=0) > 0).all(), figures


def test_kid_leaves_out_twins_whatever_their_names_and_form(run, score, task_file, tmp_path):
    tiny.save_photos(album := tmp_path / "album", 6)
    task, kid = f"{task_file.with_name('album.toml')}:path={album}", f"kid:reference={album}"
    table = run("fgsm", task=task, save=tmp_path / "saved", metric="kid")
    np.save(tmp_path / "made.npy", table.images("fgsm"))
    assert run("fgsm", task=task, metric=kid)[kid][1] == pytest.approx(table.kid[1], abs=1e-6)
    for made in (tmp_path / "saved", tmp_path / "made.npy"):
        (figure,) = score(made, "--reference", album, metrics=["kid"])
        assert figure["value"] == pytest.approx(table.kid[1], abs=1e-6)
        assert figure["note"].startswith("6 images have a twin")


def test_namesakes_are_twins_even_when_much_changed_but_not_when_unrelated(score, tmp_path):
    pictures, noise = tiny.save_photos(tmp_path / "a", 6), tiny.save_photos(tmp_path / "b", 6, 1)
    options = (tmp_path / "b", "--reference", tmp_path / "a")
    assert not score(*options, metrics=["kid"])[0].get("note")
    for number, pixels in enumerate(pictures // 2 + noise // 2):
        Image.fromarray(pixels).save(tmp_path / "b" / f"{number}.png")
    assert score(*options, metrics=["kid"])[0]["note"].startswith("6 images have a twin")


def test_a_pattern_picks_one_kind_of_image(cli, score, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "attack.log").write_text("done")
    for number, pixels in enumerate(tiny.save_photos(tmp_path / "real", 2)):
        Image.fromarray(pixels).save(out / f"{number}_origin.png")
        Image.fromarray(pixels ^ 4).save(out / f"{number}_adv.png")
    assert "several kinds" in cli("score", out, "--reference", tmp_path / "real").stderr
    fid, linf = score(
        out / "*_adv.png", "--reference", out / "*_origin.png", metrics=["fid", "linf"]
    )
    assert (fid["n"], linf["value"]) == (2, pytest.approx(4 / 255))


def test_the_clean_images_are_encoded_once_for_all_attacks(run, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        encode, "read_image", lambda file: decoded.append(file) or bench.read_image(file)
    )
    run(["fgsm", "fgsm:eps=0.1"], n=3)
    run("fgsm:eps=0.2", n=3)
    assert len(decoded) == 3 * 4


def test_clean_vectors_that_were_stored_with_an_attacks_are_served(run, monkeypatch, cache):
    vectors = Measurer.vectors
    with monkeypatch.context() as released:
        released.setattr(Measurer, "vectors", lambda *arguments, clean: vectors(*arguments))
        kid = run("fgsm", n=3).kid[1]
    shutil.rmtree(cache / "v1/metrics")
    monkeypatch.delattr(encode, "encode")
    assert run("fgsm", n=3).kid[1] == kid
