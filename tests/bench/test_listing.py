"""A labels.csv as spreadsheets save it reads the same as a clean one."""

import csv
import io

import pytest
from hypothesis import given, strategies as st

from bench import BenchError, read_listing
from bench.data.labels import read_labels
from bench.tasks.classes import class_index
from bench.tasks.load import load_task

CLASSES = ("n00000001 red, crimson", "n00000002 green, lime", "n00000003 sky blue, lime")


@pytest.fixture
def read(tmp_path):
    folder = tmp_path / "my photos [1]"
    (folder / "sub").mkdir(parents=True)
    for name in ("a b.JPG", "sub/c.png", ".DS_Store", "Thumbs.db"):
        (folder / name).touch()

    def read(text, name="labels.csv"):
        text = text.replace("FOLDER", str(folder)) if isinstance(text, str) else text
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        listing = read_listing(folder, CLASSES)
        assert not listing.unlisted
        return [(image.file.name, image.label, image.target) for image in listing.images]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,label,target\na b.JPG,0,1\nsub/c.png,2,0\n",
        "\ufeffFile;LABEL;Target\r\na b.JPG;0;1\r\n;;\r\n\r\nsub\\c.png;2;0",
        "My results, January\n\n,,\nfile\tlabel\ttarget\na b.jpg\t0\t1\n./sub/c.png\t2\t0\n",
        'sep=;\n"target";"File name";"class";note\n'
        '"1";"a b.JPG";"Crimson";"x;y"\n0;sub/c.png;sky_blue\n',
        "file, label, target,,\na b.JPG , n00000001, green,,\nFOLDER/sub/c.png, 2.0, RED,,\n",
        ",file,path,label,target\r0,a b.JPG,x,0,1\r1,sub/c.png,y,2,0\r",
    ],
)
def test_forms_that_people_save(read, text):
    assert read(text, "Labels.CSV") == [("a b.JPG", 0, 1), ("c.png", 2, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\na b.JPG,gren", "line 2: Unknown class 'gren'. Did you mean 'green'"),
        ("file,label\na b.JPG,lime", "fits classes 1 .* and 2"),
        ("file,label\na b.JPG,3", "not an index from 0 to 2"),
        ("file,label\na b.JPG,", "line 2: The label is blank"),
        ("Title\nfile,label\n\nabsent.png,0", "line 4: There is no file 'absent.png'"),
        ("file,label\n../outside.png,0", "no file"),
        ("file,label\na b.JPG,red, crimson", "more cells than the header"),
        ("file,label,target\na b.JPG,0,red", "target is the label itself"),
        ("file,label,label\na b.JPG,0,1", "two columns"),
        ('file,label\n"a b.JPG,0\nsub/c.png,1', "quotes"),
        ("a b.JPG,0", "needs a header"),
        ("file,label\n", "holds no images"),
        ("file,label\né.png,0".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_what_is_wrong_is_named(read, text, message):
    with pytest.raises(BenchError, match=message):
        read(text)


cell = st.text('ab,;\t|"é ', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), max_size=5), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("file", "label"), *rows])
    file = tmp_path_factory.mktemp("csv") / "labels.csv"
    file.write_bytes(text.getvalue().encode())
    assert [(line.cells["file"], line.cells["label"]) for line in read_labels(file)] == rows


def test_class_subfolders_with_masks(tmp_path):
    for name in ("Green/a.png", "n00000001/deeper/b.jpg", "masks/Green/a.PNG", "Green/.DS_Store"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    images = read_listing(tmp_path, CLASSES).images
    assert [(i.file.name, i.label, bool(i.mask)) for i in images] == [
        ("a.png", 1, True),
        ("b.jpg", 0, False),
    ]
    (tmp_path / "loose.png").touch()
    with pytest.raises(BenchError, match=r"loose\.png has no label"):
        read_listing(tmp_path, CLASSES)


def test_imagenet_classes_are_timms():
    from timm.data import ImageNetInfo

    classes, info = load_task("photos").classes, ImageNetInfo()
    assert [class_index(classes, wnid) for wnid in info.label_names()] == list(range(1000))
    assert [class_index(classes, name) for name in ("Church", "tabby cat", "497")] == [
        497,
        281,
        497,
    ]


@pytest.mark.parametrize("name", ["images.csv", "dev_dataset.csv"])
def test_the_nips_2017_layout_counts_from_one_and_keeps_its_order(tmp_path, name):
    (tmp_path / "images").mkdir()
    for file in ("0a.png", "ff.png"):
        (tmp_path / "images" / file).touch()
    (tmp_path / name).write_text("ImageId,URL,TrueLabel,TargetClass\nff,x,3,1\n0a,y,1,2\n")
    images = read_listing(tmp_path, CLASSES).images
    assert [(i.file.name, i.label, i.target) for i in images] == [
        ("ff.png", 2, 0),
        ("0a.png", 0, 1),
    ]
