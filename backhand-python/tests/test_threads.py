"""Nothing here is timed: the source of the image tells when the library is at work."""

import io
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import ASSETS, result_of

import backhand

BLOCK_SIZE = 4096
BLOCKS = 2000


@pytest.fixture(scope="module")
def large():
    editor = backhand.create(compressor="lz4", block_size=BLOCK_SIZE)
    editor.write_bytes("/noise", random.Random(0).randbytes(BLOCKS * BLOCK_SIZE))
    return editor.to_bytes()


class Interrupting(io.BytesIO):
    """Once armed, it sends Ctrl-C at the next read, and holds that read until Python has seen it."""

    armed = False
    bytes_since = 0

    def __init__(self, content):
        super().__init__(content)
        self.seen = threading.Event()

    def read(self, size=-1):
        if self.armed and size >= BLOCK_SIZE:
            self.armed = False
            os.kill(os.getpid(), signal.SIGINT)
            assert self.seen.wait(60), "the handler did not run during the work"
        self.bytes_since += size * self.seen.is_set()
        return super().read(size)

    def handle(self, *_):
        self.seen.set()
        raise KeyboardInterrupt


@pytest.mark.filterwarnings("ignore:the compressor changes")
@pytest.mark.parametrize("job", ["extract", "verify", "read_bytes", "save", "diff"])
def test_ctrl_c_cancels_and_leaves_all_usable(large, tmp_path, job):
    source = Interrupting(large)
    image = backhand.open(source)
    noise = image.root / "noise"
    editor = image.edit()
    editor.configure(compressor="gzip")
    twin = result_of(editor) if job == "diff" else None
    run = {
        "extract": lambda: image.extract(tmp_path),
        "verify": image.verify,
        "read_bytes": noise.read_bytes,
        "save": lambda: editor.save(tmp_path / "out"),
        "diff": lambda: image.diff(twin),
    }[job]
    noise.stat()
    before = signal.signal(signal.SIGINT, source.handle)
    try:
        source.armed = True
        with pytest.raises(KeyboardInterrupt):
            run()
    finally:
        signal.signal(signal.SIGINT, before)
    assert source.bytes_since < len(large) / 2
    assert os.listdir(tmp_path) == []
    run()


def test_other_threads_run_while_the_library_waits(tmp_path):
    # Opening a named pipe waits for its other end, which only Python code can open.
    os.mkfifo(tmp_path / "pipe")
    editor = backhand.create()
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(editor.save, tmp_path / "pipe")
        received = (tmp_path / "pipe").read_bytes()
    assert len(received) == saving.result().file_size


def test_threads_share_an_image_on_a_file_object():
    with (ASSETS / "firmware.bin").open("rb") as file, backhand.open(file) as image:
        paths = [it for it in image.root.rglob("*") if it.is_file()] * 4
        with ThreadPoolExecutor(8) as pool:
            contents = list(pool.map(backhand.Path.read_bytes, paths))
    reference = backhand.open(ASSETS / "firmware.bin").root
    assert contents == [(reference / it).read_bytes() for it in paths]
