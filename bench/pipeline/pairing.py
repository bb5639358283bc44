"""Finds the case that each image was made from, when other code has kept only its name.

A plugin's terms are cached, and the names of the task's files are not in their key. So the pairs
are found here on every run, and handed to the plugin as a parameter.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..data.listing import Listed, read_listing
from ..data.names import Namesakes, saved_case
from ..errors import BenchError, blaming
from ..plugins.catalog import Catalog
from ..plugins.choice import Choice
from ..tasks.schema import Task
from .cases import in_case_order


def paired_by_name(attack: Choice, catalog: Catalog) -> Choice:
    """The attack with its `cases` filled in, if its images' names or places give them."""
    terms, task = attack.description.terms, catalog.task
    if not (task and terms.paired_by_name and terms.own_cases):
        return attack
    images = read_listing(terms.paired_by_name, task.classes).images
    must_pair = attack.description.step.params.get("paired") or images[0].label is None
    cases: Sequence[int] = range(len(images) if must_pair else 0)
    with blaming(attack.label):
        if images[0].name and not (cases := _named_cases(images, task)) and must_pair:
            raise BenchError(
                f"{images[0].name} is named neither as --save names a case nor as one of the "
                "task's files. List the images in a labels.csv with a `case` column, or with a "
                "`label` column to score them unpaired."
            )
    if not cases:
        return attack
    paired = catalog.with_params(attack, {"cases": ",".join(map(str, cases))})
    return replace(paired, label=attack.label)


def _named_cases(images: Sequence[Listed], task: Task) -> list[int]:
    """Each image's case, or nothing if no name stands for one."""
    originals = in_case_order(read_listing(task.path, task.classes), task) if task.path else []
    saved = [case for image in images if (case := saved_case(image.name)) is not None]
    # Data sets number their files too, and a few of those are not the first cases of a run.
    if len(saved) < len(images) or max(saved) >= (len(originals) or 2 * len(saved)):
        saved = []
    namesakes = Namesakes((original.name, case) for case, original in enumerate(originals))
    matches = [namesakes.of(image.name) for image in images]
    odd = [(i.name, len(m)) for i, m in zip(images, matches, strict=True) if len(m) != 1]
    cure = "Add a `case` column, or paired=false to score the images on their own labels."
    if not odd:
        if saved and saved != [case for (case,) in matches]:
            raise BenchError(f"The names fit both the task's files and those of --save. {cure}")
        return [case for (case,) in matches]
    if any(matches) and not saved:
        raise BenchError(
            f"Its images are named like the task's, but {odd[0][0]} is named like {odd[0][1]} of "
            f"them. {cure}"
        )
    return saved
