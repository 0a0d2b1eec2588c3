#!/usr/bin/env python3
"""Remake the images in this folder with mksquashfs 4.7, as any user.

    SQUASHFS_TOOLS=<bin directory> test-assets/make.py

Each manifest is written from the description in trees.py, so no reader has a say in it.
"""

import base64
import hashlib
import io
import json
import os
import re
import struct
import subprocess
import tarfile
import tempfile
import zlib
from pathlib import Path

import trees
from trees import TIME, Entry, Tree

HERE = Path(__file__).parent
# By the number that an xz block header gives each.
BRANCH_FILTERS = dict(enumerate(
    ["x86", "powerpc", "ia64", "arm", "armthumb", "sparc", "arm64", "riscv"], start=4))


def escape(raw: bytes) -> str:
    return "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02x}" for b in raw)


def manifest(tree: Tree) -> str:
    lines = []
    for path, entry in sorted(tree.items()):
        entry = tree[entry.data] if entry.kind == "h" else entry
        detail = hashlib.sha256(entry.data).hexdigest() if entry.kind == "f" else escape(entry.data)
        mode = "-" if entry.kind == "l" else f"{entry.mode:04o}"
        fields = escape(path or b"."), entry.kind, mode, entry.uid, entry.gid, entry.mtime
        lines.append("\t".join(map(str, (*fields, detail or "-"))) + "\n")
    return "".join(lines)


def definition(entry: Entry, data_offset: int) -> bytes:
    header = b"%d %o %d %d" % (entry.mtime, entry.mode, entry.uid, entry.gid)
    return {
        "d": b"D " + header,
        "f": b"R %s %d %d 1" % (header, len(entry.data), data_offset),
        "l": b"S %s %s" % (header, entry.data),
        "b": b"B %s %s" % (header, entry.data.replace(b",", b" ")),
        "c": b"C %s %s" % (header, entry.data.replace(b",", b" ")),
        "p": b"I %s f" % header,
        "s": b"I %s s" % header,
        "h": b"L " + entry.data,
    }[entry.kind]


def pseudo_file(tree: Tree) -> bytes:
    lines, data = [], bytearray()
    for path, entry in tree.items():
        name = re.sub(rb'([ "\\])', rb"\\\1", path) or b"/"
        lines.append(b"%s %s" % (name, definition(entry, len(data))))
        lines += [b"%s x %s=0s%s" % (name, key.encode(), base64.b64encode(value))
                  for key, value in entry.xattrs.items()]
        data += entry.data if entry.kind == "f" else b""
    return b"\n".join([*lines, b"#", b"# START OF DATA - DO NOT MODIFY", b"#", data])


def squash(tree: Tree, options: str) -> bytes:
    tool = Path(os.environ.get("SQUASHFS_TOOLS", ""), "mksquashfs")
    with tempfile.TemporaryDirectory() as scratch:
        pseudo, image = Path(scratch, "pseudo"), Path(scratch, "image")
        pseudo.write_bytes(pseudo_file(tree))
        streamed = "-stream" in options
        command = [tool, "-", "-" if streamed else image, "-pf", pseudo, "-mkfs-time", str(TIME),
                   "-quiet", "-no-progress", "-mem", "64M", *options.split()]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        return output if streamed else image.read_bytes()


def uimage(kernel: bytes) -> bytes:
    def header(checksum: int) -> bytes:
        return struct.pack(">7I4B32s", 0x27051956, checksum, TIME, len(kernel), 0x80000000,
                           0x80000000, zlib.crc32(kernel), 5, 5, 2, 0, b"Sample router kernel")

    return header(zlib.crc32(header(0))) + kernel


def wrap_as_firmware(filesystem: bytes) -> bytes:
    """A uImage kernel, the filesystem at an odd offset, erased flash, and a vendor's trailer."""
    # The stray magic is there for the search to pass over.
    kernel = trees.program("kernel", 30_000) + b"hsqs: no root filesystem\0".ljust(97, b"\0")
    body = uimage(kernel) + filesystem
    trailer = b"SAMPLE-ROUTER 1.0".ljust(32, b"\0")
    assert len(body) < 288 * 1024, "the sample should leave room for edits"
    return body.ljust(320 * 1024 - len(trailer), b"\xff") + trailer


def wrap_as_sysupgrade(filesystem: bytes) -> bytes:
    """OpenWrt's upgrade file for NAND flash: a tar archive, then fwtool's metadata."""
    board = "sample_router"
    members = {
        "": b"",
        "CONTROL": f"BOARD={board}\n".encode(),
        "kernel": uimage(trees.program("kernel", 30_000)),
        "root": filesystem + bytes(-len(filesystem) % 1024),
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(f"sysupgrade-{board}/{name}")
            member.size, member.mtime = len(content), TIME
            if not name:
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(member, io.BytesIO(content))

    metadata = bytes(8) + json.dumps({
        "metadata_version": "1.1",
        "compat_version": "1.0",
        "supported_devices": ["sample,router"],
        "version": {"dist": "Sample", "version": "1.0", "revision": "r1",
                    "target": "sample/generic", "board": board},
    }).encode() + b"\n"
    covered = archive.getvalue() + metadata
    record = struct.Struct(">4sIB3xI")
    crc = zlib.crc32(covered) ^ 0xFFFFFFFF
    return covered + record.pack(b"FWx0", crc, 1, len(metadata) + record.size)


def save(name: str, image: bytes, tree: Tree) -> None:
    (HERE / name).write_bytes(image)
    (HERE / f"{name}.manifest").write_text(manifest(tree))


def main() -> None:
    every_kind, small, code = trees.every_kind(), trees.small(), trees.machine_code()
    for codec, options in {
        "gzip": "-b 4K -Xcompression-level 6 -Xstrategy default,filtered",
        "xz": "-b 1M",
        "lzo": "-b 16K -always-use-fragments",
        "lz4": "-b 32K -Xhc -no-exports",
        "zstd": "-b 8K -Xcompression-level 19 -no-fragments",
    }.items():
        save(f"{codec}.sqfs", squash(every_kind, f"-comp {codec} {options}"), every_kind)
    save("plain-metadata.sqfs", squash(every_kind, "-b 4K -noI -noX -nopad"), every_kind)
    save("uncompressed.sqfs", squash(small, "-b 4K -no-compression -nopad"), small)
    save("streamed.sqfs", squash(small, "-b 4K -stream"), small)

    filters = ",".join(BRANCH_FILTERS.values())
    image = squash(code, f"-comp xz -b 8K -no-fragments -Xbcj {filters}")
    block_header = rb"(?s)\xfd7zXZ\0.{7}\xc1(?:[\x80-\xff]*[\0-\x7f]){2}(.)"
    used = {first_filter[0] for first_filter in re.findall(block_header, image)}
    assert used == BRANCH_FILTERS.keys(), f"only filters {used} were chosen"
    save("xz-filters.sqfs", image, code)

    router = trees.router()
    root = squash(router, "-comp xz -b 64K -nopad")
    save("firmware.bin", wrap_as_firmware(root), router)
    save("sysupgrade.bin", wrap_as_sysupgrade(root), router)


if __name__ == "__main__":
    main()
