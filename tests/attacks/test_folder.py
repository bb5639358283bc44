from functools import partial

import numpy as np
import pytest
from PIL import Image

from bench import BenchError
from tests import tiny


@pytest.fixture
def saved(run, tmp_path):
    """A folder of PGD's images, and the table that they came with."""
    return tmp_path / "made [1]", run("pgd:eps=0.2,alpha=0.04", n=6, save=tmp_path / "made [1]")


def rewrite(folder, change):
    lines = [line.split(",") for line in (folder / "labels.csv").read_text().splitlines()]
    (folder / "labels.csv").write_text("\n".join(",".join(cells) for cells in change(lines)))


def test_a_saved_folder_scores_as_the_attack_did(run, saved):
    folder, original = saved
    table = run(f"folder:path={folder}")
    np.testing.assert_array_equal(
        table.images(table.attack[1]), original.images(original.attack[1])
    )
    row = table.iloc[1]
    assert (row.n, row.asr, row.paired, row.ranked) == (6, original.asr[1], True, True)
    assert np.isnan(row.cost)


def test_missing_cases_count_as_failures(run, saved):
    folder, original = saved
    succeeded = original.cases.query("attack != 'clean' and success and case < 5").case.iloc[0]
    (folder / f"{succeeded:05}.png").unlink()
    rewrite(folder, lambda lines: [cells for cells in lines if cells[3] != str(succeeded)])
    row = run(f"folder:path={folder}").iloc[1]
    assert (row.n, row.asr) == (6, pytest.approx(original.asr[1] - 1 / 6))


def test_unpaired_it_is_unranked_and_is_saved_as_such(run, saved, tmp_path):
    folder, original = saved
    for attack in (f"folder:path={folder},paired=false", f"folder:path={tmp_path / 'again'}"):
        row = run(attack, seed=9, save=tmp_path / "again").iloc[1]
        assert (row.n, row.asr, row.paired, row.ranked) == (6, original.asr[1], False, False)


def test_the_names_that_save_wrote_are_enough(run, saved):
    folder, original = saved
    rewrite(folder, lambda lines: [cells[:3] for cells in (lines[0], *lines[:0:-1])])
    for file in folder.glob("*.png"):
        Image.open(file).save(file.with_suffix(".bmp"))
        file.unlink()
    for _ in ("with the list", "without it"):
        table = run(attack := f"folder:path={folder}")
        np.testing.assert_array_equal(table.images(attack), original.images(original.attack[1]))
        assert (table.paired[1], table.ranked[1]) == (True, True)
        (folder / "labels.csv").unlink(missing_ok=True)
    with pytest.raises(BenchError, match="do not look like the cases"):
        run(attack, seed=1)


def test_the_rows_of_an_array_are_the_cases_in_order(run, saved, tmp_path):
    images = saved[1].images(saved[1].attack[1])
    np.save(tmp_path / "a.npy", images)
    assert run(f"folder:path={tmp_path / 'a.npy'}").ranked[1]
    np.savez(tmp_path / "a.npz", images, saved[1].cases.source[:6])
    attack = f"folder:path={tmp_path / 'a.npz'}"
    assert list(run([attack, f"{attack},paired=true"]).paired[1:3]) == [False, True]
    np.save(tmp_path / "a.npy", images[::-1])
    with pytest.raises(BenchError, match="do not look like the cases"):
        run(f"folder:path={tmp_path / 'a.npy'}")
    np.savez(tmp_path / "a.npz", images[::-1], case=range(5, -1, -1))
    np.testing.assert_array_equal(run(attack).images(attack), images)


def test_the_tasks_own_names_are_enough_and_are_never_stale(run, task_file, tmp_path):
    album, out = tmp_path / "album", tmp_path / "out"
    attacked = tiny.save_photos(album, 3) ^ 2
    out.mkdir()
    for number, pixels in enumerate(attacked):
        Image.fromarray(pixels).save(out / f"{number}_adv.tif")
        Image.fromarray(pixels // 9).save(out / f"{number}_diff.png")
    run = partial(run, task=f"{task_file.with_name('album.toml')}:path={album}")
    with pytest.raises(BenchError, match="several kinds"):
        run(f"folder:path={out}")
    attack = f"folder:path={out}/*_adv.tif"
    np.testing.assert_array_equal(run(attack).images(attack), attacked)
    rewrite(album, lambda lines: [lines[0], *lines[:0:-1]])
    np.testing.assert_array_equal(run(attack).images(attack), attacked[::-1])
    (out / "1_adv.tif").rename(out / "grid_adv.tif")
    with pytest.raises(BenchError, match="grid is named like 0 of them"):
        run(attack)


def test_names_that_fit_two_ways_are_refused(run, task_file, tmp_path):
    tiny.save_photos(album := tmp_path / "album", 2)
    for number in (0, 1):
        (album / f"{number}.png").rename(album / f"0000{1 - number}.png")
    (album / "labels.csv").write_text("file,label\n00001.png,0\n00000.png,1")
    with pytest.raises(BenchError, match="fit both"):
        run(f"folder:path={album}", task=f"{task_file.with_name('album.toml')}:path={album}")


@pytest.mark.parametrize(
    ("form", "options", "ranked"),
    [("JPEG", {}, False), ("WEBP", {}, False), ("WEBP", {"lossless": True}, True)],
)
def test_lossy_files_are_unranked_whatever_their_names(run, saved, form, options, ranked):
    Image.open(file := saved[0] / "00002.png").convert("RGB").save(file, form, **options)
    assert run(f"folder:path={saved[0]}").ranked[1] == ranked


def test_another_size_is_refused(run, saved):
    Image.new("RGB", (20, 16)).save(saved[0] / "00004.png")
    with pytest.raises(BenchError, match=r"00004\.png is 20×16, and the task's are 16×16"):
        run(f"folder:path={saved[0]}")


def test_paired_labels_that_count_from_one_are_named(run, saved):
    rows = [f"{c.case:05}.png,{c.source + 1},{c.case}" for c in saved[1].cases[:6].itertuples()]
    rows = [row if row.split(",")[1] != "3" else row.replace(",3,", ",,") for row in rows]
    (saved[0] / "labels.csv").write_text("\n".join(["file,label,case", *rows]))
    with pytest.raises(BenchError, match="count from 1"):
        run(f"folder:path={saved[0]}")


def test_an_edited_image_is_never_served_stale(run, saved):
    folder, _ = saved
    run(f"folder:path={folder}")
    Image.new("RGB", (16, 16), "white").save(folder / "00001.png")
    assert (run(f"folder:path={folder}").images(f"folder:path={folder}")[1] == 255).all()


def test_images_made_for_other_cases_are_refused(run, saved, task_file):
    with pytest.raises(BenchError, match="case 0 has seed 0, and this run's has 1"):
        run(f"folder:path={saved[0]}", seed=1)
    with pytest.raises(BenchError, match="has target"):
        run(f"folder:path={saved[0]}", task=f"{task_file}:targets=none")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: [*lines, lines[1]], "line 8: Each row needs a case of its own"),
        (lambda lines: lines[:-1], r"00005\.png has no case"),
    ],
)
def test_rows_and_files_must_match(run, saved, change, message):
    rewrite(saved[0], change)
    with pytest.raises(BenchError, match=message):
        run(f"folder:path={saved[0]}")
