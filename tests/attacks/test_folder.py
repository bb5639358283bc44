import numpy as np
import pytest
from PIL import Image

from bench import BenchError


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


def test_without_a_case_column_it_is_unpaired_and_unranked(run, saved):
    folder, original = saved
    rewrite(folder, lambda lines: [cells[:3] for cells in lines])
    row = run(f"folder:path={folder}", seed=9).iloc[1]
    assert (row.n, row.asr, row.paired, row.ranked) == (6, original.asr[1], False, False)


def test_an_edited_image_is_never_served_stale(run, saved):
    folder, _ = saved
    run(f"folder:path={folder}")
    Image.new("RGB", (40, 30), "white").save(folder / "00001.png")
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
