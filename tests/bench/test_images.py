"""Image files as people have them read the same as clean ones."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from bench import BenchError, read_image

GREY = np.random.default_rng(0).integers(0, 256, (6, 8), dtype=np.uint8)
PICTURE = Image.fromarray(GREY).convert("RGB")


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.PNG", Image.fromarray(GREY)),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("opaque.png", PICTURE.convert("RGBA")),
        ("print.TIF", PICTURE.convert("CMYK")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep.tiff", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("plain.Bmp", PICTURE),
    ],
)
def test_colour_modes(tmp_path, name, image):
    image.save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), PICTURE)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    PICTURE.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), PICTURE)


def test_transparency_shows_white(tmp_path):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


def test_other_shapes_are_cropped_not_squashed(tmp_path):
    PICTURE.save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png", 6)[..., 0], GREY[:, 1:7])


@pytest.mark.parametrize("keep", [0, 20, 60])
def test_a_corrupt_file_is_named(tmp_path, keep):
    PICTURE.save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:keep])
    with pytest.raises(BenchError, match=r"cut\.png"):
        read_image(tmp_path / "cut.png")


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    PICTURE.save(tmp_path / "a.png")
    file = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + file[24:29]
    (tmp_path / "a.png").write_bytes(
        file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]
    )
    with pytest.raises(BenchError, match="over 150,000,000 pixels"):
        read_image(tmp_path / "a.png")
