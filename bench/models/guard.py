"""Lends the task's networks to outside code, and gets them back as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..errors import BenchError
from .diffusion import Diffusion
from .meter import Metered
from .snapshot import Snapshot


class SpoiledError(BenchError):
    """A plugin has changed a network that others use, so nothing that it made then is kept."""


class Guard:
    """Looks after the networks that one plugin, or one chain of them, asks for."""

    def __init__(self, is_on: bool) -> None:
        self.is_on = is_on
        self.lent: list[Metered | Diffusion] = []
        self._snapshots: list[Snapshot] = []
        self._undo = ExitStack()

    @classmethod
    def of(cls, *plugins: object) -> "Guard":
        """Built-ins are spared its cost. Their tests put them through `bench check`."""
        return cls(any(not type(each).__module__.startswith("bench.") for each in plugins))

    def lend(self, model: Metered | Diffusion) -> None:
        if self.is_on and not any(model is each for each in self.lent):
            self.lent.append(model)
            self._remember(model)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """However it ends, the networks are put back."""
        with self._undo:
            self._undo.callback(self._snapshots.clear)
            # The plugin may still hold what it was lent before.
            for model in self.lent:
                self._remember(model)
            yield

    def harm(self) -> str | None:
        return next(filter(None, (snapshot.harm() for snapshot in self._snapshots)), None)

    def require_no_harm(self, subject: str) -> None:
        if harm := self.harm():
            raise SpoiledError(
                f"{subject} {harm} in a network that every plugin shares. Undo that before "
                "returning, or change a copy.deepcopy of the network."
            )

    def _remember(self, model: Metered | Diffusion) -> None:
        if isinstance(model, Metered):
            self._undo.enter_context(model.noticing_strays())
        snapshot = Snapshot(model) if isinstance(model, Metered) else Snapshot(model, model.model)
        self._snapshots.append(snapshot)
        self._undo.callback(snapshot.restore)
