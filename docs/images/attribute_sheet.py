"""Shows each of SemDiff's trained attributes alone, at weights from −2 to 2."""

import torch
from PIL import Image, ImageDraw, ImageFont

from bench import Batch
from bench.attacks.semdiff.search import Search
from bench.models.tensors import to_pixels
from tests.workbench import Workbench

WEIGHTS = (-2, -1, 0, 1, 2)
_SIDE, _TITLE = 64, 22


def attribute_sheet(harness: Workbench, label: str, case: int) -> Image.Image:
    """A row for each attribute, and a column for each weight."""
    choice = harness.choose("attack", label)
    attack, context = choice.plugin(), harness.context(choice)
    batch = Batch.of(harness.cases(0, case + 1), context.device)[[case] * len(WEIGHTS)]
    search = Search(attack, context)
    starts, steps = search.starts(batch), len(attack.edited(context.generator.timesteps))

    size = (len(WEIGHTS) * _SIDE, _TITLE + len(attack.attributes) * (_TITLE + _SIDE))
    sheet = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    lefts = range(0, sheet.width, _SIDE)
    for left, weight in zip(lefts, WEIGHTS, strict=True):
        draw.text((left + _SIDE / 2, 4), f"w = {weight}", "black", font, anchor="ma")
    for row, attribute in enumerate(attack.attributes):
        weights = torch.zeros(len(batch), steps, len(attack.attributes), 1, 1)
        weights[:, :, row] = torch.tensor(WEIGHTS).view(-1, 1, 1, 1)
        top = _TITLE + row * (_TITLE + _SIDE)
        draw.text((0, top + 4), attribute, "black", font)
        images = search.sample(batch, starts, weights.to(context.device))
        for left, image in zip(lefts, images, strict=True):
            picture = Image.fromarray(to_pixels(image))
            sheet.paste(picture.resize((_SIDE, _SIDE), Image.NEAREST), (left, top + _TITLE))
    return sheet
