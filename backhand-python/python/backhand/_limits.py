"""Bounds on what an image can cost."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on what a stranger's image can cost. `None` keeps the library's default."""

    max_depth: int | None = None
    max_entries: int | None = None
    max_metadata_bytes: int | None = None
    max_output_bytes: int | None = None
