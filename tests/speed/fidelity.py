"""Times FID's and KID's arithmetic beside clean-fid's: python tests/speed/fidelity.py."""

import time
from unittest.mock import patch

import numpy as np
import scipy.linalg
from cleanfid import fid as clean_fid

from bench.metrics.fidelity.arithmetic import frechet, frechet_error, kernel

random = np.random.default_rng(0)
x, y = random.gamma(2, 0.2, (1000, 2048)), random.gamma(2.2, 0.2, (1000, 2048))
sqrtm = scipy.linalg.sqrtm


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def their_fid():
    # clean-fid passes an argument that SciPy 1.18 has dropped.
    with patch("scipy.linalg.sqrtm", lambda matrix, disp: (sqrtm(matrix), 0)):
        return clean_fid.frechet_distance(x.mean(0), np.cov(x.T), y.mean(0), np.cov(y.T))


for name, ours, theirs in (
    ("FID", lambda: frechet(x, y), their_fid),
    ("KID", lambda: kernel(x, y, False)[0], lambda: clean_fid.kernel_distance(x, y)),
):
    (value, fast), (expected, slow) = timed(ours), timed(theirs)
    print(
        f"{name}: {fast:.2f} s against {slow:.2f} s, {slow / fast:.0f} times faster. "
        f"{value:.6f} differs by {abs(value - expected):.1e}."
    )
print(f"FID's interval: {timed(lambda: frechet_error(x, y))[1]:.2f} s")
