"""The catalogue of rows, a module for each section."""

from collections.abc import Sequence
from pathlib import Path

from ..job import Row
from ..workspace import Workspace
from . import (
    create,
    edit,
    extract,
    firmware,
    grep,
    inspect,
    layers,
    million,
    mount,
    python,
    wrappers,
)


def catalogue(space: Workspace, images: Sequence[Path]) -> list[Row]:
    return [
        *extract.rows(space),
        *firmware.rows(space, images),
        *create.rows(space),
        *edit.rows(space),
        *wrappers.rows(space),
        *layers.rows(space),
        *inspect.rows(space),
        *grep.rows(space),
        *mount.rows(space),
        *python.rows(space),
        *million.rows(space),
    ]
