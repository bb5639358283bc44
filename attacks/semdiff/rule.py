"""Asyrp's rule for t_edit and t_boost: how far real images move, by LPIPS, as they are inverted."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import fmean

from bench import Batch, BenchError, Diffusion, Encode, to_sample

_EDIT_DISTANCE = 0.33
_BOOST_DISTANCE = 1.2


def by_lpips(
    generator: Diffusion,
    batches: Iterable[Batch],
    lpips: Encode,
    similarity: float,
    asked: Collection[str],
) -> dict[str, int]:
    """The first timestep at which P_t, for t_edit, or x_t, for t_boost, is far enough from x_0."""
    curves: dict[str, dict[int, list[float]]] = {name: defaultdict(list) for name in asked}
    for cases in batches:
        for t, x, predicted in generator.given(cases.source).inversion(to_sample(cases.clean)):
            for name, curve in curves.items():
                # Unclamped: the noise in x_t is what the second threshold measures.
                moved = ((predicted if name == "t_edit" else x) + 1) / 2
                curve[t] += lpips(moved, cases.clean).tolist()
    thresholds = {"t_edit": _EDIT_DISTANCE * similarity, "t_boost": _BOOST_DISTANCE}
    found = {}
    for name, curve in curves.items():
        if not (far := [t for t, each in curve.items() if fmean(each) >= thresholds[name]]):
            raise BenchError(
                f"LPIPS never reaches {thresholds[name]:.2f} on this generator, so the rule gives "
                f"no {name}. Set it to a timestep."
            )
        found[name] = min(far)
    return found
