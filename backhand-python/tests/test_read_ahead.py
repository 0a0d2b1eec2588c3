"""Reading ahead shows only in how the source is read."""

import io
import random

import pytest
from samples import result_of

import backhand

BLOCK_SIZE = 4096


class Counting(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        self.bytes_read += size
        return super().read(size)


def packed(contents):
    editor = backhand.create(compressor="gzip", block_size=BLOCK_SIZE)
    for name, content in contents.items():
        editor.write_bytes(name, content)
    return editor


def blocks(count):
    """Files of one block each, which are stored as they are."""
    noise = random.Random(0)
    return {f"/{number:04}": noise.randbytes(BLOCK_SIZE) for number in range(count)}


def test_every_order_gives_the_right_content():
    choices = random.Random(1)
    sizes = [choices.choice([0, 0, 9, 3000, 9000]) for _ in range(2500)]
    contents = {f"/{at % 7}/{at}": choices.randbytes(size) for at, size in enumerate(sizes)}
    editor = packed(contents | {"/3/large": bytes(5 << 20)})
    editor.symlink("large", "/3/link")
    contents |= dict.fromkeys(["/3/large", "/3/link"], bytes(5 << 20))
    root = result_of(editor).root
    paths = [it for it in root.rglob("*") if it.is_file()]
    assert len(paths) == len(contents)
    with_gaps = [it for it in paths if choices.random() < 0.9]
    with_repeats = [it for path in paths for it in [path] * choices.choice([1] * 9 + [2])]
    with_lookups = [root / it if choices.random() < 0.1 else it for it in paths]
    two_listings = [
        it for pair in zip(paths, filter(backhand.Path.is_file, root.rglob("*"))) for it in pair
    ]
    for order in paths, paths[::-1], with_gaps, with_repeats, with_lookups, two_listings:
        for path in order:
            assert path.read_bytes() == contents[str(path)], path


def test_it_reads_no_further_ahead_than_has_been_read_in_order():
    source = Counting(packed(blocks(200)).to_bytes())
    paths = list(backhand.open(source).root.iterdir())

    def blocks_read_for(chosen):
        source.bytes_read = 0
        for path in chosen:
            path.read_bytes()
        return source.bytes_read // BLOCK_SIZE

    assert 40 < blocks_read_for(paths[:40]) <= 80
    assert blocks_read_for(paths[100::2]) == 50


def test_damage_is_raised_for_its_own_file_alone():
    contents = blocks(60)
    contents["/0040"] = b"compressed" * 409 + b"......"
    whole = bytearray(packed(contents).to_bytes())
    whole[whole.index(contents["/0039"]) + BLOCK_SIZE + 10] ^= 0xFF
    for path in backhand.open(whole).root.iterdir():
        if path.name != "0040":
            assert path.read_bytes() == contents[str(path)]
            continue
        with pytest.raises(backhand.DamagedImage) as raised:
            path.read_bytes()
        assert raised.value.path == "/0040"


def test_the_output_limit_holds_for_each_file_and_not_for_their_sum():
    contents = blocks(20) | {"/large": b"x" * 3 * BLOCK_SIZE}
    limits = backhand.Limits(max_output_bytes=2 * BLOCK_SIZE)
    *small, large = backhand.open(packed(contents).to_bytes(), limits=limits).root.iterdir()
    assert all(it.read_bytes() == contents[str(it)] for it in small)
    with pytest.raises(backhand.LimitExceeded, match="/large"):
        large.read_bytes()
