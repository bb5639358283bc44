"""Clean images to train and calibrate on: of the kind that is scored, but never scored."""

from ..cases.case import CALIBRATION, Case
from ..errors import BenchError
from ..keys import key_of
from ..tasks.schema import LISTED
from .case_set import CaseSet, CaseSource
from .harness import Harness
from .listed_cases import ListedCases
from .sampled_cases import SampledCases


def held_out(harness: Harness, stream: str) -> CaseSource:
    """The generator's training or calibration stream, or else one half of `--data`."""
    harness = harness.as_filed
    task = harness.task
    if task.generator:
        return SampledCases(harness, stream)
    if harness.data is None:
        raise BenchError(
            f"On {task.name}, {stream} needs clean images that are not scored. "
            "Add --data DIR, a folder labelled like the task's own."
        )
    half = slice(stream == CALIBRATION, None, 2)
    return ListedCases(harness, stream, harness.data, task.targets == LISTED, half)


def held_out_identity(source: CaseSource) -> object:
    if isinstance(source, SampledCases):
        return (source.key, source.harness.task.targets)
    harness = source.harness
    return key_of(source.key, harness.store.content(source.folder), harness.task.targets)


def held_out_set(harness: Harness, stream: str, n: int) -> CaseSet:
    """The first n cases, or as many as a folder has."""
    source = held_out(harness, stream)
    return CaseSet(source, n if isinstance(source, SampledCases) else min(n, source.default_n))


def check_disjoint(harness: Harness, scored: list[Case]) -> None:
    assert harness.data is not None
    everything = ListedCases(harness.as_filed, CALIBRATION, harness.data, False)
    unscored = {case.clean.checksum for case in everything.first(everything.default_n)}
    if shared := [case.index for case in scored if case.clean.checksum in unscored]:
        raise BenchError(
            f"{harness.data} holds {len(shared)} of the images that are scored, such as case "
            f"{shared[0]}. Remove them: a defense must not be tuned on what it is tested on."
        )
