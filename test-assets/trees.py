"""What the images hold. Everything is generated, and the same on each run."""

import hashlib
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

TIME = 1_700_000_000
CAP_NET_RAW = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)


@dataclass
class Entry:
    kind: str  # As in a manifest, or "h" for a further name of the path in `data`.
    mode: int = 0o644
    data: bytes = b""  # Content, a link's target, or a device's "major,minor".
    uid: int = 0
    gid: int = 0
    mtime: int = TIME
    xattrs: dict[str, bytes] = field(default_factory=dict)


Tree = dict[bytes, Entry]


def tree_of(entries: dict[str, Entry]) -> Tree:
    """Add the directories that the paths imply, parents first."""
    tree: Tree = {}
    for name, entry in entries.items():
        parts = name.encode(errors="surrogateescape").split(b"/")
        for depth in range(len(parts)):
            tree.setdefault(b"/".join(parts[:depth]), Entry("d", 0o755))
        tree[b"/".join(parts)] = entry
    return tree


def file(data: bytes, mode: int = 0o644) -> Entry:
    return Entry("f", mode, data)


def symlink(target: str) -> Entry:
    return Entry("l", 0o777, target.encode())


def noise(seed: str, size: int) -> bytes:
    return hashlib.shake_128(seed.encode()).digest(size)


def text(seed: str, size: int) -> bytes:
    """Compresses very well, and repeats no block."""
    lines = (f"{seed} {number}".ljust(255, ".") + "\n" for number in range(size // 256 + 1))
    return "".join(lines).encode()[:size]


def program(seed: str, size: int) -> bytes:
    """Compresses about as well as machine code."""
    words = [noise(f"{seed}{number}", 12) for number in range(size // 80 + 1)]
    return (b"\x7fELF" + b"".join(random.Random(seed).choices(words, k=size // 12 + 1)))[:size]


def script(seed: str, size: int) -> bytes:
    words = ["local", "function", "return", "if", "then", "else", "end", "config", "option",
             "value", "section", "interface", "network", "wireless", "status", "enable", "device",
             "route", "address"]
    choose = random.Random(seed).choices
    return "".join(" ".join(choose(words, k=6)) + "\n" for _ in range(size // 40 + 1)).encode()


def small() -> Tree:
    return tree_of({
        "blocks": file(text("blocks", 9000)),
        "dir/hello": Entry("f", 0o640, b"hello\n", xattrs={"user.note": b"greeting"}),
        "dir/link": symlink("hello"),
        "hard": Entry("h", data=b"dir/hello"),
    })


def every_kind() -> Tree:
    """All 14 inode types: an xattr makes the extended form of each."""
    mark = {"trusted.mark": b"1"}
    # A long value that two sets share is stored once, out of line.
    shared = {"user.shared": text("shared", 300)}
    return tree_of({
        "bin/ping": Entry("f", 0o755, noise("ping", 4500),
                          xattrs={"security.capability": CAP_NET_RAW}),
        "bin/su": Entry("f", 0o4755, noise("ping", 4500), uid=1000, gid=100),
        "data/blocks": file(text("blocks", 70_000)),
        "data/empty": file(b"", 0o400),
        "data/exact": file(text("exact", 32_768)),
        "data/hard": Entry("h", data=b"data/blocks"),
        "data/holes": file(b"start".ljust(2 << 20, b"\0") + b"middle".ljust(2 << 20, b"\0")),
        "dev/disk": Entry("b", 0o660, b"259,70000", gid=6),
        "dev/disk-x": Entry("b", 0o660, b"8,1", xattrs=mark),
        "dev/fifo": Entry("p"),
        "dev/fifo-x": Entry("p", xattrs=mark),
        "dev/null": Entry("c", 0o666, b"1,3"),
        "dev/null-x": Entry("c", 0o666, b"1,3", xattrs=mark),
        "dev/socket": Entry("s"),
        "dev/socket-x": Entry("s", xattrs=mark),
        "etc": Entry("d", 0o755, xattrs={**shared, "user.kind": b"directory"}),
        "etc/.hidden": Entry("f", 0o600, b"hidden\n", mtime=0),
        "etc/caf\udce9": file(b"not UTF-8\n"),
        "etc/deep/er/leaf": Entry("f", 0o644, b"leaf\n", uid=70_000, gid=70_001, mtime=4_000_000_000),
        "etc/passwd": Entry("f", 0o644, b"root:x:0:0::/root:/bin/sh\n",
                            xattrs={**shared, "user.kind": b"file"}),
        "etc/with space é": file(b"odd name\n"),
        # The listing spans metadata blocks, which gives it an index.
        **{f"indexed/{number:02}-{'n' * 200}": symlink(str(number)) for number in range(45)},
        "links/absolute": symlink("/etc/passwd"),
        "links/dangling": Entry("l", 0o777, b"nowhere", xattrs=mark),
        "links/dir": symlink("../etc/deep"),
        "links/loop": symlink("loop"),
        "links/relative": symlink("dir/er/leaf"),
        "tmp": Entry("d", 0o1777),
    })


def machine_code() -> Tree:
    """For each processor, calls to one address: only its own branch filter makes them alike."""
    def riscv(to: int) -> int:
        return 0xEF | to & 0xFF000 | (to & 0x800) << 9 | (to & 0x7FE) << 20

    calls: dict[str, Callable[[int], bytes]] = {
        "x86": lambda to: struct.pack("<BI3B", 0xE8, to, 0x90, 0x90, 0x90),
        "powerpc": lambda to: struct.pack(">I", 0x48000001 | to),
        "ia64": lambda to: (0x10 | (5 << 37 | to >> 4 << 13) << 87).to_bytes(16, "little"),
        "arm": lambda to: struct.pack("<I", 0xEB000000 | to >> 2),
        "armthumb": lambda to: struct.pack("<2H", 0xF000 | to >> 12, 0xF800 | to >> 1 & 0x7FF),
        "sparc": lambda to: struct.pack(">I", 0x40000000 | to >> 2),
        "arm64": lambda to: struct.pack("<I", 0x94000000 | to >> 2),
        "riscv": lambda to: struct.pack("<I", riscv(to)),
    }
    return tree_of({
        name: file(b"".join(call(0x10000 - at) for at in range(0, 8192, len(call(0)))))
        for name, call in calls.items()
    })


def router() -> Tree:
    """A little root filesystem, with nothing in it that needs root to extract."""
    programs = {
        "bin/busybox": 96, "lib/libc.so": 84, "lib/libgcc_s.so.1": 16, "lib/libubox.so": 10,
        "lib/modules/ath9k.ko": 30, "lib/modules/mac80211.ko": 56, "lib/modules/nf_nat.ko": 8,
        "lib/modules/pppoe.ko": 5, "sbin/init": 5, "sbin/netifd": 24, "usr/bin/lua": 4,
        "usr/lib/libcrypto.so": 72, "usr/lib/liblua.so": 26, "usr/sbin/dnsmasq": 32,
        "usr/sbin/dropbear": 36, "usr/sbin/hostapd": 60, "usr/sbin/uhttpd": 12,
    }
    scripts = {
        "etc/init.d/dnsmasq": 3, "etc/init.d/firewall": 2, "etc/init.d/network": 1,
        "usr/lib/lua/dispatcher.lua": 14, "usr/lib/lua/network.lua": 22, "usr/lib/lua/util.lua": 8,
        "www/cgi-bin/status": 4, "www/static/app.js": 40, "www/static/style.css": 12,
    }
    return tree_of({
        **{path: file(program(path, kib * 1021), 0o755) for path, kib in programs.items()},
        **{path: file(script(path, kib * 1021), 0o644 if "." in path[-4:] else 0o755)
           for path, kib in scripts.items()},
        **{f"bin/{name}": symlink("busybox")
           for name in ["cat", "cp", "ls", "mount", "ping", "sh"]},
        **{name: Entry("d", 0o755) for name in ["dev", "mnt", "proc", "root", "sys"]},
        "etc/banner": file(b"Sample router 1.0\n"),
        "etc/config/network": file(b"config interface 'lan'\n\toption ipaddr '192.168.1.1'\n"),
        "etc/group": file(b"root:x:0:\n"),
        "etc/hostname": file(b"router\n"),
        "etc/passwd": file(b"root:x:0:0:root:/root:/bin/sh\n"),
        "etc/shadow": file(b"root:*:19675:0:99999:7:::\n", 0o600),
        "lib/firmware/radio.bin": file(noise("radio", 9000)),
        "tmp": Entry("d", 0o1777),
        "var": symlink("tmp"),
        "www/index.html": file(b"<!doctype html>\n<title>Sample router</title>\n"),
        "www/static/logo.png": file(noise("logo", 4000)),
    })
