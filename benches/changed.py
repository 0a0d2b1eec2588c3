"""Ways to change a few files of a tree. Each returns the files that it has changed."""

import random
from collections.abc import Sequence
from pathlib import Path

LINE = b"# patched\n"
SMALLEST_BYTES, LARGEST_BYTES = 200, 1_000_000
CHOICES = 5  # among the files nearest to each size


def append_to_small_files(files: Sequence[Path], count: int) -> list[Path]:
    small = [path for path in files if 1000 < path.stat().st_size < 4000]
    chosen = random.Random(0).sample(small, count)
    for path in chosen:
        with path.open("ab") as file:
            file.write(LINE)
    return chosen


def change_files_of_all_sizes(files: Sequence[Path], count: int) -> list[Path]:
    """Their sizes rise by a fixed factor. Every other one grows in the middle, so its rest moves."""
    chance, chosen = random.Random(0), []
    sizes = {path: path.stat().st_size for path in files}
    for number in range(count):
        wanted = SMALLEST_BYTES * (LARGEST_BYTES / SMALLEST_BYTES) ** (number / (count - 1))
        path = chance.choice(sorted(sizes, key=lambda it: abs(sizes[it] - wanted))[:CHOICES])
        content, middle = path.read_bytes(), sizes.pop(path) // 2
        overwritten = 0 if number % 2 else len(LINE)
        path.write_bytes(content[:middle] + LINE + content[middle + overwritten :])
        chosen.append(path)
    return chosen


def add_noise(tree: Path, size: int) -> list[Path]:
    """A new file that does not compress."""
    path = tree / "etc" / "noise"
    path.write_bytes(random.Random(0).randbytes(size))
    return [path]
