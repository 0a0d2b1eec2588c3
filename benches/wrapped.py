"""Firmware files around the workloads' images, made and taken apart without our tools."""

import gzip
import io
import random
import struct
import tarfile
import zlib
from pathlib import Path

from .job import MIB
from .system import run

KERNEL_BYTES = 4 * MIB
TAR_ROOT = "sysupgrade-router/root"
ERASE_BLOCK = 128 << 10
DISK_BYTES = 300 * MIB
BOOT_START = 1 * MIB
ROOT_START = 17 * MIB
SECTOR = 512


def kernel() -> bytes:
    """Like a real one, it does not compress."""
    return random.Random(0).randbytes(KERNEL_BYTES)


def make_sysupgrade(image: Path, target: Path) -> None:
    """A tar archive with OpenWrt's metadata trailer."""
    members = {
        "sysupgrade-router/CONTROL": b"BOARD=router\n",
        "sysupgrade-router/kernel": kernel(),
        TAR_ROOT: image.read_bytes(),
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    metadata = bytes(8) + b'{"supported_devices":["router"]}\n'
    body = buffer.getvalue() + metadata
    crc = zlib.crc32(body) ^ 0xFFFFFFFF
    target.write_bytes(body + struct.pack(">4sIB3xI", b"FWx0", crc, 1, len(metadata) + 16))


def root_of_sysupgrade(file: Path) -> bytes:
    return run("tar", "-xOf", file, TAR_ROOT)


def make_ubi(image: Path, target: Path) -> None:
    """The root filesystem is volume 1, behind the kernel."""
    kernel_file = target.with_name("kernel")
    kernel_file.write_bytes(kernel())
    volumes = enumerate([("kernel", kernel_file), ("rootfs", image)])
    section = "[{1}]\nmode=ubi\nvol_id={0}\nvol_type=dynamic\nvol_name={1}\nimage={2}\n"
    settings = target.with_name("ubinize.ini")
    settings.write_text("".join(section.format(id_, name, path) for id_, (name, path) in volumes))
    run(
        "/usr/sbin/ubinize", "-o", target, "-p", str(ERASE_BLOCK), "-m", "2048", "-Q", "1", settings
    )


def root_of_ubi(file: Path) -> bytes:
    flash = file.read_bytes()
    blocks = {}
    for start in range(0, len(flash), ERASE_BLOCK):
        header, data = struct.unpack_from(">II", flash, start + 16)
        volume, number = struct.unpack_from(">II", flash, start + header + 8)
        if volume == 1:
            blocks[number] = flash[start + data : start + ERASE_BLOCK]
    return b"".join(blocks[number] for number in sorted(blocks))


def make_disk(image: Path, target: Path) -> None:
    """A boot partition and a root partition, behind gzip."""
    disk = bytearray(DISK_BYTES)
    for index, (start, end) in enumerate([(BOOT_START, ROOT_START), (ROOT_START, DISK_BYTES)]):
        entry = (0x83, start // SECTOR, (end - start) // SECTOR)
        struct.pack_into("<4xB3xII", disk, 446 + 16 * index, *entry)
    disk[510:512] = b"\x55\xaa"
    for start, content in [(BOOT_START, kernel()), (ROOT_START, image.read_bytes())]:
        disk[start : start + len(content)] = content
    target.write_bytes(gzip.compress(disk, mtime=0))


def root_of_disk(file: Path) -> bytes:
    return run("gzip", "-dc", file)[ROOT_START:]
