"""Data as subfolders, labels.csv, Parquet and a hub data set."""

import io
import json
import shutil

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from huggingface_hub import constants
from PIL import Image

from bench import BenchError
from bench.hub.datasets import hub_files
from tests import tiny

NAMES = ["red", "green", "sky blue"]


def save_parquet(file, pictures, labels, names=None, columns=("image", "label")):
    encoded = [io.BytesIO() for _ in pictures]
    for pixels, buffer in zip(pictures, encoded, strict=True):
        Image.fromarray(pixels).save(buffer, "PNG")
    table = pyarrow.table([[{"bytes": each.getvalue()} for each in encoded], labels], columns)
    if names:
        info = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
        table = table.replace_schema_metadata({"huggingface": json.dumps(info)})
    file.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table, file, row_group_size=2)
    return file


@pytest.fixture
def pictures(tmp_path):
    return tiny.save_photos(tmp_path / "csv", 6)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The `data` folder of me/set, as a download leaves it in the hub's cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub_files.cache_clear()
    (refs := tmp_path / "hub/datasets--me--set/refs").mkdir(parents=True)
    (refs / "main").write_text("a" * 40)
    return refs.with_name("snapshots") / ("a" * 40) / "data"


def test_every_form_gives_the_same_cases(run, task_file, tmp_path, pictures, hub):
    labels = [0, 1, 2] * 2
    for shard in (0, 1):
        rows = slice(3 * shard, 3 * shard + 3)
        save_parquet(hub / f"test-0000{shard}-of-00002.parquet", pictures[rows], labels[rows])
    shutil.copytree(hub, tmp_path / "shards")
    save_parquet(hub / "train-00000-of-00001.parquet", pictures[:1], [2])
    save_parquet(tmp_path / "csv/stray.parquet", pictures[:1], [2])
    sources = [
        tmp_path / "csv",
        save_parquet(tmp_path / "numbers.parquet", pictures, labels, columns=("IMG", "Label")),
        save_parquet(tmp_path / "names.parquet", pictures, NAMES * 2),
        save_parquet(tmp_path / "reversed.parquet", pictures, [2, 1, 0] * 2, NAMES[::-1]),
        tmp_path / "shards",
        "hub:me/set/test",
    ]
    for source in sources:
        table = run(task=f"{task_file.with_name('album.toml')}:path={source}")
        assert list(table.cases.source) == labels, source
        assert np.array_equal(table.images("clean"), pictures), source


def test_the_folder_attack_takes_a_hub_data_set(run, pictures, hub):
    save_parquet(hub / "test-00000-of-00001.parquet", pictures, [0, 1, 2] * 2)
    attack = "folder:path=hub:me/set/test"
    assert np.array_equal(run(attack, n=6).images(attack), pictures)


def test_unclear_data_is_refused(run, task_file, tmp_path, pictures, hub):
    save_parquet(hub / "test-00000-of-00001.parquet", pictures, [0] * 6)
    save_parquet(hub / "train-00000-of-00001.parquet", pictures, [0] * 6)
    mistakes = {
        hub: "several Parquet data sets",
        "hub:me/set": "Name the split",
        "hub:me/set/validation": "in 0 folders",
        "hub:me/other/test": "Cannot download the data set",
        save_parquet(tmp_path / "a.parquet", pictures, [0] * 6, ["x", "y"]): "not the task's",
        save_parquet(tmp_path / "b.parquet", pictures, [-1] * 6): "-1 in row 0",
        tmp_path / "csv/0.png": "as Parquet",
    }
    for source, message in mistakes.items():
        with pytest.raises(BenchError, match=message):
            run(task=f"{task_file.with_name('album.toml')}:path={source}")
