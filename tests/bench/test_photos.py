"""A task whose cases are the user's own images."""

import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image

from bench import BenchError
from tests import tiny
from tests.models.stand_ins import variant


@pytest.fixture
def album(tmp_path):
    return tmp_path / "album", tiny.save_photos(tmp_path / "album", 5)


@pytest.fixture
def run(run, task_file, album):
    return partial(run, task=f"{task_file.parent / 'album.toml'}:path={album[0]}")


def test_every_listed_image_is_a_case(run, album):
    table = run()
    np.testing.assert_array_equal(table.images("clean"), album[1])
    assert (list(table.cases.source), list(table.cases.target)) == (
        [0, 1, 2, 0, 1],
        [1, 2, 0, 1, 2],
    )
    with pytest.raises(BenchError, match="holds 5 cases, not 6"):
        run(n=6)


def test_only_a_changed_photo_is_attacked_again(run, album):
    run("fgsm")
    Image.new("RGB", (20, 50), "red").save(album[0] / "3.png")
    assert list(run("fgsm").generated) == [1, 1]


def test_all_leaves_out_what_cannot_run_and_says_why(run, capsys):
    table = run("all", "all")
    assert set(table.attack) == {
        *("clean", "auto", "fgsm", "mifgsm", "pgd", "tmdi"),
        *("ace", "semantic-adv", "stadv", "worst-case"),
    }
    squeezers = {"bit-depth", "median", "non-local-means"}
    assert set(table.defense) == {"none", "jpeg", "random-resize", "smoothing", *squeezers}
    errors = capsys.readouterr().err
    assert "semdiff cannot run on album" in errors
    assert "Leaving out srnet. On album" in errors


@pytest.mark.parametrize("level", [1, 255])
def test_pixels_outside_the_mask_stay_exactly_as_they_were(run, album, level):
    folder, pictures = album
    mask = np.zeros((16, 16), np.uint8)
    mask[4:9, 2:] = level
    (folder / "masks").mkdir()
    Image.fromarray(mask).save(folder / "masks" / "0.png")
    attack = f"diffusion-attack:style={folder / '4.png'}"
    changed = (run(attack, n=2).images(attack) != pictures[:2]).any(-1)
    assert not changed[0][mask == 0].any()
    assert changed[0][mask > 0].mean() > 0.9
    assert changed[1].mean() > 0.9


def test_a_corrupt_photo_stops_the_run_before_any_attack(run, album, cache):
    (album[0] / "4.png").write_text("not a picture")
    with pytest.raises(BenchError, match=r"4\.png"):
        run("fgsm")
    assert not list(cache.glob("v1/images/*/*.entry"))


def test_detectors_learn_and_calibrate_on_other_photos(run, album, tmp_path):
    tiny.save_photos(tmp_path / "others", 40, seed=1)
    srnet = "srnet:attacks=fgsm,pretrain_steps=1,finetune_steps=1"
    table = run("fgsm", ["feature-squeezing", srnet], data=tmp_path / "others")
    assert list(table.rejected_n.fillna(0)) == [0, 5, 5] * 2
    with pytest.raises(BenchError, match="too few"):
        run(defense="feature-squeezing:false_positive_rate=0.01", data=tmp_path / "others")
    with pytest.raises(BenchError, match="holds 5 of the images that are scored"):
        run(defense="feature-squeezing", data=album[0])


def test_copies_of_a_photo_are_not_counted_as_cases(run, album):
    shutil.copy(album[0] / "0.png", album[0] / "3.png")
    with pytest.raises(BenchError, match=r"line 5 repeats .*line 2"):
        run()


def test_subfolders_take_turns_and_numbered_classes_read_back(run, own_task, tmp_path):
    pictures = tiny.save_photos(tmp_path / "flat", 5)
    for number, name in enumerate("11123"):
        (tmp_path / "sorted" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "flat" / f"{number}.png").rename(tmp_path / "sorted" / name / f"{number}.png")
    album, path = own_task.with_name("album.toml"), str(tmp_path / "sorted")
    task = variant(album, classes=["3", "1", "2"], path=path, targets="random")
    table = run(task=task, n=4, save=tmp_path / "saved")
    np.testing.assert_array_equal(table.images("clean"), pictures[[0, 3, 4, 1]])
    assert list(table.cases.source) == [1, 2, 0, 1]
    assert run(f"folder:path={tmp_path / 'saved'}", task=task, n=4).ranked[1]


def test_a_few_cases_do_not_wait_for_a_long_list(run, task_file, tmp_path):
    tiny.save_photos(tmp_path / "long", 80)
    (tmp_path / "long" / "79.png").unlink()
    assert run(task=f"{task_file.with_name('album.toml')}:path={tmp_path / 'long'}", n=2).n[0] == 2
