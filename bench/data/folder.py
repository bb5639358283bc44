"""The files of a folder of images. It is walked only if a name is not found at once."""

import os
import re
from functools import cached_property
from pathlib import Path

from ..errors import BenchError
from ..keys import visible_files
from .names import IMAGE_SUFFIXES, Namesakes, folded, require_one_kind, stem_of

_IMAGES, _MASKS = "images", "masks"
_PNG_OR_JPEG = (b"\x89PNG", b"\xff\xd8\xff")


class ImageFolder:
    def __init__(self, path: Path) -> None:
        """`path` is a folder, or a pattern such as out/*_adv.png for the files below one."""
        self._pattern = None
        if "*" in path.name and not path.exists():
            parts = map(re.escape, path.name.split("*"))
            self._pattern = re.compile("(.*)".join(parts), re.IGNORECASE)
        self.root = path.parent if self._pattern else path
        if not self.root.is_dir():
            raise BenchError(f"{self.root} is not a folder. Check the path.")

    @cached_property
    def others(self) -> dict[str, Path]:
        """What lies at the top beside the images, by its name in lower case."""
        with os.scandir(self.root) as entries:
            names = [each.name for each in entries if not IMAGE_SUFFIXES.search(each.name)]
        return {name.lower(): self.root / name for name in sorted(names) if name[0] != "."}

    @cached_property
    def images(self) -> dict[Path, str]:
        """Maps every image below it, apart from its masks, to its name."""
        masks = set(self._masks.values())
        files = (file for file in visible_files(self.root) if file not in masks)
        return {file: name for file in files if (name := self.name_of(file)) and _is_image(file)}

    def name_of(self, file: Path) -> str:
        """Its path in the folder or in images/. Under a pattern, that ends in what `*` matched."""
        *folders, name = file.relative_to(self.root).parts
        if self._pattern:
            if not (match := self._pattern.fullmatch(name)):
                return ""
            name = "".join(match.groups()) or name
        return "/".join([*folders, name]).removeprefix(f"{_IMAGES}/")

    def require_one_kind(self, names: list[str]) -> None:
        if not self._pattern:
            require_one_kind(names, self.root)

    def find(self, name: str) -> Path:
        """The file that a list means by a name."""
        relative = os.path.relpath(self.root / name.replace("\\", "/"), self.root)
        for file in () if self._pattern else (self.root / relative, self.root / _IMAGES / relative):
            # It returns False, where Path.is_file would raise, if the name is too long.
            if os.path.isfile(file):  # noqa: PTH113
                if relative.startswith(os.pardir + os.sep):
                    raise BenchError(f"{name!r} lies outside {self.root}. Move it in.")
                return file
        inside = Path(relative).as_posix()
        matches = self._namesakes.of(inside.removeprefix(f"{_IMAGES}/"))
        if folded(inside).startswith(f"{_MASKS}/"):
            matches = list(filter(None, [self._masks.get(_mask_key(inside.partition("/")[2]))]))
        if len(matches) > 1:
            raise BenchError(f"{name!r} could be {matches[0]} or {matches[1]}. Say which.")
        if not matches:
            raise BenchError(f"There is no file {name!r} in {self.root}.")
        return matches[0]

    def mask_of(self, file: Path) -> Path | None:
        if not self._masks:
            return None
        names = (file.relative_to(self.root).as_posix(), self.name_of(file))
        return next(filter(None, (self._masks.get(_mask_key(name)) for name in names)), None)

    @cached_property
    def _masks(self) -> dict[str, Path]:
        folder = self.others.get(_MASKS)
        if not (folder and folder.is_dir()):
            return {}
        files = filter(_is_image, visible_files(folder))
        return {_mask_key(file.relative_to(folder).as_posix()): file for file in files}

    @cached_property
    def _namesakes(self) -> Namesakes[Path]:
        return Namesakes((name, file) for file, name in self.images.items())


def _mask_key(name: str) -> str:
    return stem_of(folded(name))


def _is_image(file: Path) -> bool:
    if IMAGE_SUFFIXES.search(file.name):
        return True
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(4).startswith(_PNG_OR_JPEG)
