import errno
import io
import mmap
import os
import pickle
import subprocess
import sys
import threading

import pytest
from samples import ASSETS, DAMAGED, image_of

import backhand

SYSUPGRADE = ASSETS / "sysupgrade.bin"


def hostname(source, **keywords):
    with backhand.open(source, **keywords) as image:
        return (image.root / "etc/hostname").read_text()


@pytest.mark.parametrize("convert", [bytes, bytearray, memoryview, io.BytesIO])
def test_content_opens(convert):
    assert hostname(convert(SYSUPGRADE.read_bytes())) == "router\n"


def test_paths_and_files_open():
    assert hostname(SYSUPGRADE) == hostname(str(SYSUPGRADE)) == "router\n"
    with SYSUPGRADE.open("rb") as file:
        file.read(100)
        assert hostname(file) == "router\n"
        assert not file.closed
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            assert hostname(mapped) == "router\n"


def test_a_pipe_opens():
    read_end, write_end = os.pipe()

    def produce():
        with open(write_end, "wb") as pipe:
            pipe.write(SYSUPGRADE.read_bytes())

    threading.Thread(target=produce).start()
    with open(read_end, "rb") as pipe:
        assert hostname(pipe) == "router\n"


def test_a_wrong_source_is_named(tmp_path):
    with SYSUPGRADE.open(encoding="latin-1") as text, pytest.raises(TypeError, match="binary"):
        backhand.open(text)
    with pytest.raises(TypeError, match="not int"):
        backhand.open(3)
    with pytest.raises(TypeError, match="ofset"):
        backhand.open(SYSUPGRADE, ofset=0)
    with pytest.raises(FileNotFoundError) as missing:
        backhand.open(tmp_path / "missing")
    assert (missing.value.errno, missing.value.filename) == (errno.ENOENT, f"{tmp_path}/missing")
    with pytest.raises(IsADirectoryError):
        backhand.open(tmp_path)
    with pytest.raises(backhand.NotSquashfs, match="README.md"):
        backhand.open(ASSETS / "README.md")


def test_the_exception_of_a_file_object_comes_through():
    class Offline(io.BytesIO):
        def read(self, size=-1):
            if size:
                raise ConnectionResetError("gone")
            return b""

    with pytest.raises(ConnectionResetError, match="gone"):
        backhand.open(Offline(SYSUPGRADE.read_bytes()))


def test_keywords_choose_and_bound(firmware):
    assert hostname(SYSUPGRADE, offset=firmware.offset) == "router\n"
    assert hostname(SYSUPGRADE, select=firmware.selector) == "router\n"
    with pytest.raises(ValueError, match="no filesystem is named 'nope'"):
        backhand.open(SYSUPGRADE, select="nope")
    with pytest.raises(ValueError, match="nope"):
        backhand.open(SYSUPGRADE, kind="nope")
    bounded = backhand.open(SYSUPGRADE, limits=backhand.Limits(max_entries=5))
    with pytest.raises(backhand.LimitExceeded, match="max-entries"):
        list(bounded.root.rglob("*"))


def test_an_image_that_is_cut_short_can_be_salvaged():
    editor = backhand.create(compressor="gzip")
    editor.write_text("/kept", "kept")
    whole = editor.to_bytes()
    cut = whole[: backhand.open(whole).size - 1]
    with pytest.raises(backhand.DamagedImage):
        backhand.open(cut)
    assert (backhand.open(cut, salvage=True).root / "kept").read_text() == "kept"


def test_the_image_tells_what_it_is(firmware):
    assert (firmware.kind, firmware.compressor) == ("le_v4_0", "xz")
    info = firmware.info()
    assert (info["offset"], info["size"]) == (firmware.offset, firmware.size)
    assert info["block_size"] == firmware.block_size
    assert info["counts"]["symlinks"] == 7


def test_closing_ends_paths_but_not_open_files():
    with image_of({"/a": b"text"}) as image:
        path = next(image.root.iterdir())
        file = path.open()
    assert image.closed
    for use in path.read_bytes, path.stat, path.exists, image.edit, image.verify:
        with pytest.raises(ValueError, match="closed"):
            use()
    assert file.read() == "text"


def test_scan_finds_each_filesystem_and_warns_of_the_rest():
    xz, gzip = ((ASSETS / name).read_bytes() for name in ("xz.sqfs", "gzip.sqfs"))
    found = backhand.scan(bytes(512) + xz + gzip)
    assert [(it.offset, it.compressor) for it in found] == [(512, "xz"), (512 + len(xz), "gzip")]
    assert backhand.scan(b"nothing here") == []
    with pytest.warns(backhand.BackhandWarning, match=f"offset {len(xz)}"):
        assert len(backhand.scan(xz + gzip[:500])) == 1


def test_damage_is_raised_with_its_path_and_survives_pickling():
    image = backhand.open(DAMAGED)
    with pytest.raises(backhand.DamagedImage) as raised:
        for path in filter(backhand.Path.is_file, image.root.rglob("*")):
            path.read_bytes()
    assert raised.value.path == str(path)
    assert not isinstance(raised.value, OSError)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (str(copy), copy.path) == (str(raised.value), raised.value.path)
    with pytest.raises(backhand.DamagedImage), path.open("rb") as file:
        file.read()


def test_what_reading_does_not_need_is_imported_on_use():
    program = """import sys, backhand
next(backhand.open(sys.argv[1]).root.rglob("passwd")).read_bytes()
assert not {"dataclasses", "json"} & sys.modules.keys()
assert all(hasattr(backhand, name) for name in dir(backhand)) and "Editor" in dir(backhand)
assert not hasattr(backhand, "json")"""
    subprocess.run([sys.executable, "-c", program, SYSUPGRADE], check=True)
