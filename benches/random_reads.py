"""Reads 4 KiB at random places from several processes, and prints a checksum for each.

Usage: random_reads.py DIRECTORY SIZES
SIZES is a JSON file with the size of each file below DIRECTORY that is to be read.
"""

import json
import os
import random
import sys
import zlib
from multiprocessing import Pool
from pathlib import Path

PROCESSES = 8
READS = 2000
READ_BYTES = 4096


def read_some(seed: int, directory: Path, sizes: dict[str, int]) -> int:
    generator = random.Random(seed)
    files = {name: os.open(directory / name, os.O_RDONLY) for name in sizes}
    checksum = 0
    for name in generator.choices(list(sizes), list(sizes.values()), k=READS):
        offset = generator.randrange(sizes[name] // READ_BYTES) * READ_BYTES
        checksum = zlib.crc32(os.pread(files[name], READ_BYTES, offset), checksum)
    return checksum


def main(directory: Path, listing: Path) -> None:
    sizes = json.loads(listing.read_text())
    with Pool(PROCESSES) as pool:
        print(pool.starmap(read_some, [(seed, directory, sizes) for seed in range(PROCESSES)], 1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
