import errno
import hashlib
import io
import os
import random
import stat
from pathlib import PurePosixPath

import pytest
from samples import ASSETS, image_of, result_of

import backhand


def unescape(text):
    return text.encode("ascii").decode("unicode_escape").encode("latin-1")


def describe(path):
    """The columns of a manifest."""
    found = path.lstat()
    kind = stat.filemode(found.st_mode)[0].replace("-", "f")
    detail = b"-"
    if kind == "f":
        detail = hashlib.sha256(path.read_bytes()).hexdigest().encode()
    elif kind == "l":
        detail = path.readlink().encode("utf-8", "surrogateescape")
    elif kind in "bc":
        detail = b"%d,%d" % (os.major(found.st_rdev), os.minor(found.st_rdev))
    numbers = [f"{stat.S_IMODE(found.st_mode):04o}", found.st_uid, found.st_gid, found.st_mtime]
    return [kind.encode(), *(str(it).encode() for it in numbers), detail]


@pytest.mark.parametrize("manifest", sorted(ASSETS.glob("**/*.*.manifest")), ids=lambda it: it.stem)
def test_every_entry_is_as_its_manifest_says(manifest):
    with backhand.open(manifest.with_suffix("")) as image:
        found = {bytes(it)[1:] or b".": describe(it) for it in [image.root, *image.root.rglob("*")]}
    for line in manifest.read_text().splitlines():
        name, *columns = map(unescape, line.split("\t"))
        pairs = zip(columns, found.pop(name), strict=True)
        assert all(wanted in (b"-", actual) for wanted, actual in pairs), line
    assert not found


def test_pure_operations_agree_with_pathlib(image):
    for text in "/", "/a", "/a/b.tar.gz", "/.hidden", "/a/../b", "/a\\b":
        ours, theirs = image.root / text, PurePosixPath(text)
        for name in "name", "stem", "suffix", "suffixes", "parts":
            assert getattr(ours, name) == getattr(theirs, name)
        assert str(ours.parent) == str(theirs.parent)
        assert [str(it) for it in ours.parents] == [str(it) for it in theirs.parents]
    path = image.root / "etc" / b"deep" / PurePosixPath("er/./leaf.txt")
    assert str(path.with_suffix(".c").with_name("x")) == "/etc/deep/er/x"
    assert path.relative_to(image.root / "etc") == PurePosixPath("deep/er/leaf.txt")
    assert path.match("er/*.txt") and not path.match("*.c")
    assert path / "//etc" == image.root / "etc" != image_of({}).root / "etc"
    assert image.root / "a/b" < image.root / "a-b"


def test_a_path_is_not_taken_for_one_of_the_host(image):
    with pytest.raises(TypeError):
        os.stat(image.root / "etc/passwd")


def test_errors_are_those_of_the_host():
    editor = backhand.create()
    editor.run("write /dir/file text\nsymlink loop /loop\nsymlink nowhere /dangling\nmknod /pipe p")
    root = result_of(editor).root
    for name, call, kind, number in [
        ("missing", "read_bytes", FileNotFoundError, errno.ENOENT),
        ("dangling", "stat", FileNotFoundError, errno.ENOENT),
        ("dir/file/x", "read_text", NotADirectoryError, errno.ENOTDIR),
        ("dir/file", "iterdir", NotADirectoryError, errno.ENOTDIR),
        ("dir", "read_bytes", IsADirectoryError, errno.EISDIR),
        ("dir", "open", IsADirectoryError, errno.EISDIR),
        ("loop", "resolve", OSError, errno.ELOOP),
        ("pipe", "open", OSError, errno.EINVAL),
        ("dir", "readlink", OSError, errno.EINVAL),
    ]:
        with pytest.raises(OSError) as raised:
            getattr(root / name, call)()
        assert (raised.type, raised.value.errno, raised.value.filename) == (
            kind,
            number,
            f"/{name}",
        )
    for name in "missing", "dangling", "loop", "dir/file/x":
        assert not (root / name).exists()
    assert (root / "dangling").exists(follow_symlinks=False)
    assert (root / "pipe").is_fifo() and not (root / "pipe").is_file()


def test_links_stay_inside_the_image():
    editor = backhand.create()
    editor.run(
        "write /etc/passwd ours\nsymlink /etc /abs\nsymlink ../../.. /up\nlink /etc/passwd /b"
    )
    root = result_of(editor).root
    assert (root / "abs/passwd").read_text() == (root / "up/etc/passwd").read_text() == "ours\n"
    assert (root / "up/abs/passwd").resolve() == root / "etc/passwd"
    assert [str(it) for it in (root / "abs").rglob("*")] == ["/abs/passwd"]
    assert [str(it) for it in (root / "abs").iterdir()] == ["/abs/passwd"]
    assert (root / "b").samefile("/abs/passwd") and not (root / "b").samefile(root)
    assert (root / "abs").is_symlink() and (root / "abs").is_dir()


@pytest.mark.parametrize(
    "pattern",
    [
        "*",
        "*/",
        "*/*",
        "etc/*",
        "e?c/[a-h]*",
        "etc/passwd",
        "missing/*",
        "**/*.ko",
        "**/lua",
        "**/lua/*",
        "usr/**/*.so",
        "**/",
        "**/**/lib*",
        "*/**/",
        "etc/config/../p*",
        "var/",
        "lib/**/modules/**/*",
    ],
)
def test_globs_agree_with_pathlib(firmware, tmp_path, pattern):
    firmware.extract(tmp_path)
    # Before Python 3.13, `**` takes in links to directories now and then.
    (tmp_path / "var").unlink()
    editor = firmware.edit()
    editor.remove("/var")
    root = result_of(editor).root
    for ours, theirs in (root.glob, tmp_path.glob), (root.rglob, tmp_path.rglob):
        wanted = sorted(PurePosixPath("/", it.relative_to(tmp_path)) for it in theirs(pattern))
        assert sorted(PurePosixPath(str(it)) for it in ours(pattern)) == wanted


def test_wildcards_match_dots_and_odd_names(image):
    names = [it.name for it in (image.root / "etc").glob("*")]
    assert names == [".hidden", "caf\udce9", "deep", "passwd", "with space é"]
    assert (image.root / "etc" / names[1]).read_bytes() == (
        image.root / b"etc/caf\xe9"
    ).read_bytes()
    for pattern in "", "/etc":
        with pytest.raises(ValueError, match="relative"):
            image.root.glob(pattern)


def test_a_long_listing_is_whole():
    names = [f"/{number:04}" for number in range(1500)]
    root = image_of(dict.fromkeys(names, b"")).root
    assert [str(it) for it in root.iterdir()] == [str(it) for it in root.rglob("*")] == names


def test_an_open_file_behaves_as_bytes_io():
    choices = random.Random(1)
    content = choices.randbytes(3_000_000)
    path = image_of({"/file": content}).root / "file"
    assert path.read_bytes() == content
    with path.open("rb") as ours:
        theirs = io.BytesIO(content)
        assert (ours.seekable(), ours.name) == (True, "/file")
        for _ in range(100):
            place = choices.choice([(choices.randrange(3_100_000), 0), (9, 1), (-5000, 2)])
            size = choices.choice([0, 1, 5000, 1_500_000, -1])
            assert ours.seek(*place) == theirs.seek(*place)
            assert (ours.read(size), ours.readline()) == (theirs.read(size), theirs.readline())
            assert ours.tell() == theirs.tell()
        with pytest.raises(OSError):
            ours.seek(-1)
    with pytest.raises(ValueError, match="closed"):
        ours.read()
    with pytest.raises(ValueError, match="edit"):
        path.open("wb")


def test_text_is_utf_8_with_universal_newlines():
    path = image_of({"/text": "é\r\nb\n".encode()}).root / "text"
    assert path.read_text() == "é\nb\n"
    assert path.read_text("latin-1", newline="") == "Ã©\r\nb\n"
    with path.open() as file:
        assert list(file) == ["é\n", "b\n"]
