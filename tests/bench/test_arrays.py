"""Images in array files, and Parquet's labels."""

import numpy as np
import pytest
import torch

from bench import BenchError, read_listing
from tests.bench.test_sources import save_parquet
from tests.models.test_generators import Payload

CLASSES = ("red", "green", "blue")
PIXELS = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), dtype=np.uint8)
TENSOR = torch.from_numpy(PIXELS).permute(0, 3, 1, 2) / 255
LABELS = [2, 0, 1]


def saved(file, *unnamed, **named):
    if file.suffix == ".pt":
        torch.save(named or (unnamed if unnamed[1:] else unnamed[0]), file)
    else:
        (np.savez if file.suffix == ".npz" else np.save)(file, *unnamed, **named)
    return file


@pytest.mark.parametrize(
    ("name", "unnamed", "named", "labelled"),
    [
        ("a.npy", [PIXELS], {}, False),
        ("a.npy", [PIXELS.astype(float)], {}, False),
        ("a.npy", [TENSOR.numpy()], {}, False),
        ("a.npz", [PIXELS / 255, LABELS], {}, True),
        ("a.npz", [], {"x": PIXELS, "y": np.c_[LABELS], "eps": 0.1}, True),
        ("a.pt", [TENSOR.half().requires_grad_()], {}, False),
        ("a.pt", [TENSOR, torch.tensor(LABELS)], {}, True),
        ("a.pt", [], {"adv": TENSOR, "labels": LABELS}, True),
    ],
)
def test_arrays_as_people_save_them(tmp_path, name, unnamed, named, labelled):
    images = read_listing(saved(tmp_path / name, *unnamed, **named), CLASSES).images
    np.testing.assert_array_equal([image.pixels(8) for image in images], PIXELS)
    assert [image.label for image in images] == (LABELS if labelled else [None] * 3)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([PIXELS / 127.5 - 1], "from -1 to 1, so their range is unclear"),
        ([PIXELS / 250], "range is unclear"),
        ([PIXELS * np.nan], "range is unclear"),
        ([PIXELS[:, :3]], "which axis"),
        ([PIXELS[0]], r"holds arr_0 \(8, 8, 3\)"),
        ([PIXELS, PIXELS], "one array of images"),
        ([PIXELS, LABELS, LABELS], "arr_1 and arr_2 could each be"),
        ([PIXELS, LABELS[:2]], "one label for each of 3"),
    ],
)
def test_an_unclear_array_is_refused(tmp_path, arrays, message):
    with pytest.raises(BenchError, match=message):
        read_listing(saved(tmp_path / "a.npz", *arrays), CLASSES)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pt"])
def test_an_array_file_runs_no_code_and_may_be_damaged(tmp_path, name):
    file = saved(tmp_path / name, [Payload(tmp_path / "ran")])
    with pytest.raises(BenchError, match="more than plain arrays"):
        read_listing(file, CLASSES)
    assert not (tmp_path / "ran").exists()
    file.write_bytes(saved(file, TENSOR).read_bytes()[:-200])
    with pytest.raises(BenchError, match="damaged"):
        read_listing(file, CLASSES)


def labels_in(file, classes=CLASSES):
    return [image.label for image in read_listing(file, classes).images]


def test_parquet_reads_numbers_and_headings_as_a_list_does(tmp_path):
    file = save_parquet(tmp_path / "a.parquet", PIXELS, [3, 1, 2], columns=("image", "labels"))
    assert labels_in(file, ("1", "2", "3")) == LABELS


def test_a_parquet_name_that_differs_is_placed_only_if_no_other_has_moved(tmp_path, capsys):
    file = tmp_path / "a.parquet"
    assert labels_in(save_parquet(file, PIXELS, LABELS, ["red", "green", "navy"])) == LABELS
    assert "'navy' is 'blue'" in capsys.readouterr().err
    with pytest.raises(BenchError, match=r"'navy' .* 'green' is at another"):
        labels_in(save_parquet(file, PIXELS, LABELS, ["green", "red", "navy"]))


def test_a_pattern_picks_shards(tmp_path):
    save_parquet(tmp_path / "test-0.parquet", PIXELS, LABELS)
    save_parquet(tmp_path / "train-0.parquet", PIXELS, [0, 0, 0])
    assert labels_in(tmp_path / "test-*.parquet") == LABELS


def test_a_long_row_group_is_read_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.data.parquet._ROWS_AT_ONCE", 1)
    images = read_listing(save_parquet(tmp_path / "a.parquet", PIXELS, LABELS), CLASSES).images
    np.testing.assert_array_equal([image.pixels(8) for image in images[::-1]], PIXELS[::-1])
