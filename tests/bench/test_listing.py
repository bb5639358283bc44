"""A labels.csv as spreadsheets save it reads the same as a clean one."""

import csv
import io
from contextlib import nullcontext

import pytest
from hypothesis import given, strategies as st

from bench import BenchError, read_listing
from bench.data.labels import read_labels
from bench.data.names import require_one_kind
from bench.tasks.classes import class_index, label_for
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
        "file,label,target\na\N{NO-BREAK SPACE}b.JPG,0,1\nsub/c.png,2,0\n",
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
        ("file,label\na b.JPG,3", "If the labels count from 1"),
        ("file,label\na b.JPG,0\nsub/c.png,1\n./A B.jpg,0", "line 4 repeats a b.JPG, from line 2"),
        ("file,label,adv_target\na b.JPG,0,1", "'adv_target' may hold targets"),
        ("ImageId,TrueLabel\na b,0", "not an index from 1 to 3"),
        ("file,label\nother/a.JPG,0", "no file"),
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


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


NIPS = "ImageId,URL,TrueLabel,TargetClass\nff,x,3,1\n0a,y,1,2\n"


@pytest.mark.parametrize("inside", ["", "images/"])
@pytest.mark.parametrize(
    ("name", "text", "targeted"),
    [
        ("images.csv", NIPS, True),
        ("dev_dataset.csv", NIPS, True),
        ("labels.csv", NIPS, True),
        ("images.csv", "file,label\nff.png,2\n0a.png,0", False),
        ("labels.csv", "filename,label,targeted_label\nff.png,2,0\n0a.png,0,1", True),
        ("labels.csv", "image_id,file_name,class\n7,C:\\data\\ff.jpg,2\n8,0a.JPEG,0", False),
        ("metadata.csv", "file_name,label\nff.png,2\n0a.png,red", False),
        ("metadata.jsonl", '{"file_name":"ff.png","label":2}\n{"label":0,"file":"0a.png"}', False),
        ("val.txt", "ff.png 2\n\n0a.png\t0 \n", False),
        ("val.txt", "file\tlabel\nff.png\tsky blue\n0a.png\t0\n", False),
        (
            "LOC_val_solution.csv",
            "ImageId,PredictionString\nff,n00000003 1 2 3 4 n00000003 5 6 7 8 \n"
            "0a,n00000001 0 0 9 9",
            False,
        ),
    ],
)
def test_each_layout_gives_its_rows_in_order(tmp_path, inside, name, text, targeted):
    touch(tmp_path, f"{inside}0a.png", f"{inside}ff.png", "run.log", "config.yaml", "README")
    (tmp_path / name).write_text(text)
    for path in (tmp_path, tmp_path / name):
        listing = read_listing(path, CLASSES)
        assert [(i.file.name, i.label) for i in listing.images] == [("ff.png", 2), ("0a.png", 0)]
        assert [i.target for i in listing.images] == ([0, 1] if targeted else [None, None])
        assert not listing.unlisted


def test_nothing_is_guessed(tmp_path):
    touch(tmp_path, "a.png", "a.jpg")
    (tmp_path / "val.txt").write_text("a 0")
    with pytest.raises(BenchError, match=r"could be .*a\.jpg or .*a\.png"):
        read_listing(tmp_path, CLASSES)
    (tmp_path / "metadata.csv").write_text("file_name,label\na.png,1")
    with pytest.raises(BenchError, match=r"Both .*metadata\.csv and .*val\.txt"):
        read_listing(tmp_path, CLASSES)


def test_captions_beside_class_subfolders_are_not_a_list(tmp_path):
    touch(tmp_path, "green/a.png")
    (tmp_path / "metadata.csv").write_text("file_name,text\ngreen/a.png,A lawn")
    assert read_listing(tmp_path, CLASSES).images[0].label == 1


def test_a_list_is_read_no_further_than_is_asked(tmp_path):
    touch(tmp_path, "a.png", "b.png", "c.png")
    (tmp_path / "labels.csv").write_text("file,label\na.png,0\nb.png,1\nc.png,0\nabsent.png,0")
    assert [i.name for i in read_listing(tmp_path, CLASSES, 2, {0}).images][-1] == "c.png"


@given(st.lists(st.integers(0, 6).map(str) | st.sampled_from("ab"), min_size=2, unique=True))
def test_a_written_label_reads_back_whatever_numbers_name_the_classes(classes):
    for index, name in enumerate(classes):
        assert class_index(classes, label_for(classes, index)) == index
        assert class_index(classes, name + ".0" * name.isdigit()) == index


def test_a_thousands_separator_is_not_taken_for_a_decimal_point():
    classes = [f"c{index}" for index in range(1000)]
    assert [class_index(classes, label) for label in ("2.000", "1,0", "4.97e+02")] == [2, 1, 497]
    for label in ("1,000", "1.000"):
        with pytest.raises(BenchError, match="could be 1 or 1000"):
            class_index(classes, label, first_index=1)


def test_where_numbers_name_classes_none_is_an_index():
    with pytest.raises(BenchError, match="never as an index"):
        class_index(["1", "2", "3"], "0")
    assert class_index(["10", "20", "30"], "1") == 1


@pytest.mark.parametrize(
    ("kinds", "mixed"),
    [
        (["{}_adv_image", "{}_originImage", "{}_diff_absolute"], True),
        (["{}_before", "{}_after"], True),
        (["img{}", "img{}_adv"], True),
        (["adv_{}", "orig_{}"], True),
        (["clean/{}", "pgd/{}"], True),
        (["cat_{}", "dog_{}"], False),
        (["cat/{}", "dog/{}"], False),
        (["n01_{}", "n02_{}"], False),
        (["{}_0", "{}_1"], False),
        (["adv_{}"], False),
    ],
)
def test_several_kinds_of_image_are_told_from_several_classes(kinds, mixed):
    names = [f"{kind.format(case)}.png" for kind in kinds for case in ("0007", "0008")]
    with pytest.raises(BenchError, match="several kinds") if mixed else nullcontext():
        require_one_kind(names, "out")
