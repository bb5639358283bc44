"""Task files: their schema, their loader and the built-in ones."""

from pathlib import Path

CIFAR10 = Path(__file__).parent / "cifar10" / "task.toml"
CIFAR10_0_2 = Path(__file__).parent / "cifar10" / "task-0.2.toml"
PHOTOS = Path(__file__).parent / "photos" / "task.toml"
NIPS17 = Path(__file__).parent / "nips17" / "task.toml"
CELEBAHQ_GENDER = Path(__file__).parent / "papers" / "celebahq-gender.toml"
AFHQ_ANIMAL = Path(__file__).parent / "papers" / "afhq-animal.toml"
IMAGENET_CHURCH = Path(__file__).parent / "papers" / "imagenet-church.toml"
IMAGENET_ANY = Path(__file__).parent / "papers" / "imagenet-any.toml"
