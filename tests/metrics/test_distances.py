import numpy as np
import pytest
from skimage.metrics import structural_similarity


def test_distances_from_the_clean_image(run):
    table = run("pgd", metric=["l2", "linf", "ssim"])
    images, clean = table.images("pgd") / 255, table.images("clean") / 255
    luma = np.array([0.299, 0.587, 0.114])
    options = {"data_range": 1, "gaussian_weights": True, "use_sample_covariance": False}
    ssim = [
        structural_similarity(a, b, **options)
        for a, b in zip(images @ luma, clean @ luma, strict=True)
    ]
    l2 = np.linalg.norm((images - clean).reshape(4, -1), axis=1)
    assert list(table.ssim) == pytest.approx([1, np.mean(ssim)], abs=1e-5)
    assert list(table.l2) == pytest.approx([0, l2.mean()], abs=1e-5)
    assert list(table.linf) == pytest.approx([0, 8 / 255], abs=1e-6)


def test_an_unpaired_attack_has_no_distance(run):
    assert list(run("ugan", metric="l2").l2.isna()) == [False, True, True]
