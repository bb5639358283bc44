"""verdicts and images → the figures of one row."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from ..keys import key_of
from ..plugins.choice import Choice
from ..plugins.metric import Estimate, Outcome, Unavailable, figure_from
from .images import Images
from .pictures import Picture
from .quality import Quality


def measure(
    quality: Quality,
    metrics: Sequence[Choice],
    images: Images,
    outcomes: Sequence[Outcome],
    beside: Mapping[str, Estimate | Unavailable] | None = None,
) -> dict[str, Estimate | Unavailable]:
    """Each metric's figure. They are cached because importing SciPy takes most of a second.

    `beside` is another row of the same images, which has the figures that no defense changes.
    """
    if not outcomes:
        return {metric.label: Unavailable("no case finished") for metric in metrics}
    name = key_of([vars(outcome) for outcome in outcomes])

    def figure(metric: Choice) -> Estimate | Unavailable:
        if not metric.description.encoder:
            shelf = quality.store.shelf("metrics", metric.identity, metric.label)
            return figure_from(
                shelf.remember(name, lambda: asdict(metric.plugin().measure(outcomes)))
            )
        every_attempt = metric.description.of_images
        if every_attempt and beside:
            return beside[metric.label]
        pictures = [
            Picture.stored(entry, case.clean if images.terms.paired else None)
            for (case, entry), outcome in zip(images.entries.items(), outcomes, strict=True)
            if outcome.success or (every_attempt and not outcome.forfeited)
        ]
        return quality.figure(metric, pictures, images.key)

    return {metric.label: figure(metric) for metric in metrics}
