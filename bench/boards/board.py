"""What a `board.toml` may say. docs/leaderboards.md describes each field."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..errors import BenchError, blaming, unknown
from ..pipeline.plan import CONTROL, UNDEFENDED
from ..pipeline.request import MAX_CASES
from ..plugins.choice import links_of
from ..progress import notify
from ..registry.spec import Spec
from ..tasks.schema import Effort
from ..tasks.section import Section, TaskPath, read_toml

BOARDS = Path("leaderboards")
BOARD_FILE = "board.toml"
ASR, VALID_ASR = "asr", "valid_asr"
RATES = (ASR, VALID_ASR)
"""These come from the per-case verdicts. The other metrics are stored as figures."""
_ALWAYS = ("accuracy", "net_asr", "validity", "rejected", "auroc")


def _as_labelled(text: str) -> str:
    if text == "all":
        raise ValueError("name each one, so that the board does not depend on what is installed")
    return str(Spec.parse(text))


def _as_chain(text: str) -> str:
    return "+".join(map(_as_labelled, links_of(text)))


_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_DISTINCT = AfterValidator(lambda names: tuple(dict.fromkeys(names)))
Label = Annotated[str, AfterValidator(_as_labelled)]
Labels = Annotated[tuple[Label, ...], _ONE_OR_MORE, _DISTINCT]
Chains = Annotated[tuple[Annotated[str, AfterValidator(_as_chain)], ...], _ONE_OR_MORE, _DISTINCT]
Names = Annotated[tuple[str, ...], _ONE_OR_MORE, _DISTINCT]


class Entrant(NamedTuple):
    """Names one set of images on a board. Each has one results file."""

    attack: str
    victim: str
    adaptive_to: str | None = None

    def __str__(self) -> str:
        adaptive = f" behind {self.adaptive_to}" if self.adaptive_to else ""
        return f"{self.attack} against {self.victim}{adaptive}"


class Place(NamedTuple):
    """A victim behind a defense, which scores images."""

    victim: str
    defense: str = UNDEFENDED


class Sweep(Section):
    what = "sweep setting"

    attack: Label
    parameter: str
    values: tuple[int | float, ...] = Field(min_length=2, max_length=100)

    @property
    def attacks(self) -> dict[float, str]:
        """Maps each value, in rising order, to the attack with that value set."""
        spec = Spec.parse(self.attack)
        changed = {v: Spec(spec.name, spec.params | {self.parameter: str(v)}) for v in self.values}
        return {value: _as_labelled(str(changed[value])) for value in sorted(changed)}


class Board(Section):
    what = "board setting"

    folder: Path
    title: str
    description: str = ""
    task: str = "cifar10"
    n: int = Field(ge=1, le=MAX_CASES)
    seed: int = 0
    data: TaskPath | None = None
    victims: Names = Field(min_length=1)
    transfer: Names = ()
    transfer_under: Chains = Field((UNDEFENDED,), min_length=1)
    attacks: Labels = Field(min_length=1, max_length=1000)
    defenses: Chains = Field((), max_length=1000)
    metrics: Labels = ("kid", "fid", "cost")
    adaptive: dict[Label, Chains] = Field(default_factory=dict)
    sweeps: tuple[Sweep, ...] = ()
    ranked_under: Chains = Field((UNDEFENDED,), min_length=1)
    ranked_by: Literal["white-box", "black-box"] = "white-box"
    effort: Effort | None = None
    gallery: int = Field(24, ge=0, le=1000)
    names: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _refers_to_its_own_grid(self) -> Self:
        for defense in {d for each in self.adaptive.values() for d in each} - {*self.columns[1:]}:
            raise unknown("defense of this board", defense, self.columns[1:])
        for defense in {*self.ranked_under, *self.transfer_under} - {*self.columns}:
            raise unknown("defense of this board", defense, self.columns)
        if self.ranked_by == "black-box" and not (
            self.transfer and {*self.ranked_under} <= {*self.transfer_under}
        ):
            raise ValueError(
                "ranking by black-box success needs `transfer` targets, and each defense of "
                "`ranked_under` in `transfer_under`"
            )
        if "all" in (*self.victims, *self.transfer):
            raise ValueError("name each victim")
        return self

    @property
    def columns(self) -> list[str]:
        """The board's defenses, with `none` first."""
        return list(dict.fromkeys([UNDEFENDED, *self.defenses]))

    @property
    def averages(self) -> bool:
        """Whether the ranking is by anything but valid ASR on the undefended victim."""
        return self.ranked_under != (UNDEFENDED,) or self.ranked_by == "black-box"

    @property
    def stored_metrics(self) -> list[str]:
        return [name for name in dict.fromkeys((*_ALWAYS, *self.metrics)) if name not in RATES]

    @cached_property
    def grid(self) -> dict[Entrant, list[Place]]:
        """Everything that the board asks for, apart from attacks' own controls."""
        grid: dict[Entrant, list[Place]] = {}
        for victim in self.victims:
            places = [Place(victim, defense) for defense in self.columns]
            others = (other for other in self.transfer if other != victim)
            places += [Place(other, defense) for other in others for defense in self.transfer_under]
            grid |= {Entrant(attack, victim): places for attack in (CONTROL, *self.attacks)}
            for attack, defenses in self.adaptive.items():
                grid |= {Entrant(attack, victim, d): [Place(victim, d)] for d in defenses}
        for sweep in self.sweeps:
            for attack in sweep.attacks.values():
                grid.setdefault(Entrant(attack, self.victims[0]), [Place(self.victims[0])])
        return grid

    def name_of(self, label: str) -> str:
        return self.names.get(label, label)


def load_board(name: str | Path) -> Board:
    """Finds a board by its folder, its file, or its name under ./leaderboards."""
    for file in (Path(name) / BOARD_FILE, BOARDS / name / BOARD_FILE, Path(name)):
        if file.is_file() and file.name == BOARD_FILE:
            folder = file.parent.resolve()
            settings = {"title": folder.name} | read_toml(file, "Board") | {"folder": folder}
            if settings.pop("floor", None):
                notify(f"{file}: `floor` has given way to the judges' audit. Remove that line.")
            with blaming(f"Board {file}"):
                return Board.model_validate(settings, context=folder)
    raise BenchError(f"Neither {name} nor {BOARDS / name} holds a {BOARD_FILE}. Check the name.")


def all_boards() -> list[Board]:
    if files := sorted(BOARDS.glob(f"*/{BOARD_FILE}")):
        return list(map(load_board, files))
    raise BenchError(f"There is no {BOARDS}/NAME/{BOARD_FILE} here. Give a board's folder.")
