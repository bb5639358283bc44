"""`bench train`."""

import click

from . import train_artifacts, train_classifier, train_gan

train = click.Group(
    "train",
    [
        train_classifier.classifier,
        train_gan.gan,
        train_artifacts.preparation_command("attack", "SemDiff's attributes"),
        train_artifacts.preparation_command("defense", "SRNet"),
        train_artifacts.cases,
        train_artifacts.reference,
    ],
    help="Make the files that a task ships. Each goes where the task file says.",
)
