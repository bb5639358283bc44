import hashlib
from itertools import combinations

import numpy as np
import pytest
import scipy.linalg
import torch
from cleanfid import fid as clean_fid
from cleanfid.resize import build_resizer
from hypothesis import given, strategies as st

from bench import BenchError, Unavailable, to_floats
from bench.metrics.fidelity import encoders
from bench.metrics.fidelity.arithmetic import frechet, frechet_error, kernel
from bench.metrics.fidelity.metrics import Fid, Kid


def sets(n, m, width, seed=0):
    random = np.random.default_rng(seed)
    return random.gamma(2, 0.3, (n, width)), random.gamma(2.5, 0.3, (m, width))


@pytest.mark.parametrize(("n", "width"), [(2, 8), (50, 128), (300, 40)])
def test_fid_and_kid_equal_clean_fids(monkeypatch, n, width):
    # clean-fid passes an argument that SciPy 1.18 has dropped.
    sqrtm = scipy.linalg.sqrtm
    monkeypatch.setattr(scipy.linalg, "sqrtm", lambda matrix, disp: (sqrtm(matrix), 0))
    x, y = sets(n, n, width)
    theirs = clean_fid.frechet_distance(x.mean(0), np.cov(x.T), y.mean(0), np.cov(y.T))
    assert frechet(x, y) == pytest.approx(theirs, abs=1e-5)
    assert kernel(x, y, False)[0] == pytest.approx(clean_fid.kernel_distance(x, y, 1), abs=1e-5)


@given(st.integers(2, 30), st.integers(1, 20), st.integers(0, 99))
def test_fid_is_zero_against_itself_and_the_square_of_a_shift(n, width, seed):
    x, _ = sets(n, 1, width, seed)
    assert frechet(x, x[::-1]) == 0
    assert frechet(x, x + 0.5) == pytest.approx(0.25 * width)


@pytest.mark.parametrize(("m", "paired"), [(9, False), (6, True)])
def test_kids_error_is_the_leave_one_out_jackknife(m, paired):
    x, y = sets(6, m, 5)
    if paired:
        groups = [[kernel(np.delete(x, i, 0), np.delete(y, i, 0), True)[0] for i in range(6)]]
    else:
        groups = [
            [kernel(np.delete(x, i, 0), y, False)[0] for i in range(6)],
            [kernel(x, np.delete(y, j, 0), False)[0] for j in range(m)],
        ]
    variance = sum((len(values) - 1) * np.var(values) for values in groups)
    assert kernel(x, y, paired)[1] == pytest.approx(variance**0.5)


def test_kid_is_the_same_in_blocks_and_zero_against_its_own_twins():
    x, y = sets(1100, 30, 4)
    k = lambda a, b: (a @ b.T / 4 + 1) ** 3  # noqa: E731
    within = [(k(a, a).sum() - k(a, a).trace()) / (len(a) * (len(a) - 1)) for a in (x, y)]
    assert kernel(x, y, False)[0] == pytest.approx(sum(within) - 2 * k(x, y).mean())
    assert kernel(x, x, True)[0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("reference", ["real", "clean"])
def test_kids_interval_covers_at_about_95_percent(reference):
    def draw(n, seed):
        x, y = sets(n, n if reference == "clean" else 3 * n, 32, seed)
        return (1.3 * y + 0.1 * x, y) if reference == "clean" else (x, y)

    metric = Kid(reference=reference)
    estimates = [metric.summarise(*draw(40, seed)) for seed in range(500)]
    truth = np.mean([estimate.value for estimate in estimates])
    assert 0.92 <= np.mean([e.low <= truth <= e.high for e in estimates]) <= 0.985


def test_fids_error_is_about_its_spread_over_samples():
    _, y = sets(1, 100, 64)
    samples = [sets(30, 1, 64, seed)[0] for seed in range(1, 80)]
    spread = np.std([frechet(x, y) for x in samples])
    assert 0.8 < np.mean([frechet_error(x, y)[0] for x in samples]) / spread < 1.6


@pytest.mark.parametrize("metric", [Fid(reference="real"), Kid(reference="real")])
def test_two_images_work_and_one_is_explained(metric):
    x, y = sets(2, 2, 8)
    assert np.isfinite(metric.summarise(x, y).value)
    assert metric.summarise(x[:1], y) == Unavailable(
        "a distance between sets needs at least two images in each"
    )


class Layers(torch.nn.Module):
    def forward(self, x):
        return x.flatten(1)[:, ::100][:, :2048]


def test_clean_fids_inception_gets_clean_fids_input_and_must_be_the_known_file(
    tmp_path, monkeypatch
):
    file = tmp_path / "inception-2015-12-05.pt"
    encoder = encoders.FeatureEncoder(name="clean-fid", weights=tmp_path)
    with pytest.raises(BenchError, match="Fetch https"):
        encoder.load(torch.device("cpu"))
    network = torch.nn.Sequential()
    network.layers = Layers()
    torch.jit.script(network).save(file)
    with pytest.raises(BenchError, match="is not clean-fid's Inception"):
        encoder.load(torch.device("cpu"))

    monkeypatch.setattr(encoders, "CLEAN_FID_SHA256", hashlib.sha256(file.read_bytes()).hexdigest())
    pixels = np.random.default_rng(0).integers(0, 256, (1, 20, 30, 3), dtype=np.uint8)
    resized = torch.from_numpy(build_resizer("clean")(pixels[0])).permute(2, 0, 1)[None]
    ours = encoder.load(torch.device("cpu"))(to_floats(pixels))
    torch.testing.assert_close(ours, Layers()((resized - 128) / 128))


@given(st.integers(3, 7), st.integers(3, 7), st.integers(0, 3))
def test_kid_leaves_out_only_the_pairs_of_twins(n, m, twins):
    x, y = sets(n, m, 4)

    def plain(xs, ys):
        k = lambda a, b: (a @ b / 4 + 1) ** 3  # noqa: E731
        within = [np.mean([k(*pair) for pair in combinations(z, 2)]) for z in (x[xs], y[ys])]
        across = [k(x[i], y[j]) for i in xs for j in ys if not i == j < twins]
        return sum(within) - 2 * np.mean(across)

    def without(i, j):
        return plain([a for a in range(n) if a != i], [b for b in range(m) if b != j])

    groups = [
        [without(i, i) for i in range(twins)],
        [without(i, None) for i in range(twins, n)],
        [without(None, j) for j in range(twins, m)],
    ]
    variance = sum((len(values) - 1) * np.var(values) for values in groups if values)
    assert kernel(x, y, False, twins) == pytest.approx((without(None, None), variance**0.5))
