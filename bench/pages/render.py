"""Fills a template. Its style, script and images all go inside the page."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..errors import BenchError
from ..store.entry import write_atomically

_TEMPLATES = Environment(
    loader=PackageLoader("bench.pages", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def _marks(page: bytes) -> list[bool]:
    marks = b'<meta name="generator" content="uae-bench">', b"<title>Label images</title>"
    return [mark in page for mark in marks]


def write_page(file: Path, page: bytes) -> None:
    """It replaces only a page of the same kind: a report, or a rating page."""
    if file.exists() and _marks(file.read_bytes()) != _marks(page):
        raise BenchError(f"{file} was not written by this command. Choose another --out.")
    write_atomically(file, page)
