"""The probes of `bench audit`: images whose right verdict is known from how they are made."""

VERSION = 1
"""Raise it when compute/probes.py starts to make any of them differently."""

CLEAN = "clean"
INTACT = (CLEAN, "pgd", "mifgsm", "fgsm", "ensemble", "noise", "jpeg", "colour")
"""These still show their class."""
RUINED = ("other-class", "blend", "blur", "shuffled", "covered", "blur-then-pushed")
"""These do not."""

NEED_MODELS = ("pgd", "mifgsm", "fgsm", "ensemble", "blur-then-pushed")
NEED_ANOTHER_CLASS = ("other-class", "blend")
