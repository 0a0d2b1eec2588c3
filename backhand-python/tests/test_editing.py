import errno
import io
import os
import pickle
import random
import stat
import tarfile

import pytest
from samples import ASSETS, image_of, result_of

import backhand


def test_an_edit_keeps_the_firmware_around_it(firmware, tmp_path):
    editor = firmware.edit()
    editor.write_bytes("/etc/motd", b"hello")
    editor.write_text(firmware.root / "etc/shadow", "é\n")
    saved = editor.save(tmp_path / "patched.bin")
    content = (tmp_path / "patched.bin").read_bytes()
    assert content == editor.to_bytes()
    assert backhand.verify(content, targets="linux")
    with tarfile.open(tmp_path / "patched.bin") as archive:
        root = next(it for it in archive if it.name.endswith("/root"))
        new = backhand.open(archive.extractfile(root).read())
    assert (saved.file_size, saved.filesystem_size) == (len(content), new.size)
    assert (new.root / "etc/motd").read_bytes() == b"hello"
    assert stat.S_IMODE((new.root / "etc/shadow").stat().st_mode) == 0o600
    assert [(it.kind, it.path) for it in editor.changes] == [
        ("added", "/etc/motd"),
        ("replaced", "/etc/shadow"),
    ]
    assert [it.path for it in firmware.diff(new)] == ["/etc/motd", "/etc/shadow"]
    assert result_of(editor, bare=True).offset == 0


def test_a_file_is_edited_in_place(tmp_path):
    path = tmp_path / "image"
    path.write_bytes((ASSETS / "xz.sqfs").read_bytes())
    with backhand.open(path) as image:
        editor = image.edit()
    for name in "one", "two":
        editor.write_text(name, name)
        editor.save(path)
        assert (backhand.open(path).root / name).read_text() == name
    assert os.listdir(tmp_path) == ["image"]


def test_each_operation(image):
    editor = image.edit(time=5)
    editor.mkdir("/new/[dir]")
    editor.symlink("passwd", "/etc/users")
    editor.link("/etc/passwd", "/new/hard")
    editor.rename("/bin/su", b"/new/\xff")
    editor.remove("/indexed")
    editor.chmod("/etc/users", 0o4750)
    editor.chown("/etc/users", 7, -1)
    editor.chown("/etc/users", -1, 8, follow_symlinks=False)
    editor.utime("/new/[dir]", 9)
    editor.setxattr("/etc/users", "user.a", b"\0\xff")
    editor.setxattr("/new", "user.b", b"")
    editor.removexattr("/new", "user.b")
    editor.copy(image.root / "etc/deep", "/copy")
    editor.apply("mknod", "/dev/zero", "c", 1, 5)
    editor.apply("append", "/new/lines", 'it\'s "quoted" # here')
    assert "/new/\udcff" in [it.path for it in editor.changes]
    root = result_of(editor).root
    passwd, link = (root / "new/hard").stat(), (root / "etc/users").lstat()
    assert (passwd.st_mode, passwd.st_uid, passwd.st_gid, passwd.st_nlink) == (0o104750, 7, 0, 2)
    assert (link.st_uid, link.st_gid, link.st_mtime) == (0, 8, 5)
    assert (root / "new/[dir]").stat().st_mtime == 9
    assert (root / "new/\udcff").read_bytes() == (image.root / "bin/su").read_bytes()
    assert not (root / "indexed").exists() and not (root / "bin/su").exists()
    assert (root / "etc/users").xattrs()["user.a"] == b"\0\xff"
    assert (root / "etc/users").xattrs(follow_symlinks=False) == (root / "new").xattrs() == {}
    assert (root / "copy/er/leaf").stat().st_uid == 70000
    assert (root / "dev/zero").stat().st_rdev == os.makedev(1, 5)
    assert (root / "new/lines").read_text() == 'it\'s "quoted" # here\n'


def test_refusals(firmware, tmp_path):
    editor = firmware.edit()
    for call, arguments, kind in [
        (editor.remove, ["/etc/pass*"], FileNotFoundError),
        (editor.chmod, ["/missing", 0o644], FileNotFoundError),
        (editor.rename, ["/missing", "/other"], FileNotFoundError),
        (editor.put, [tmp_path / "missing", "/other"], FileNotFoundError),
        (editor.symlink, ["x", "/etc/passwd"], FileExistsError),
        (editor.write_bytes, ["/etc/passwd/x", b""], NotADirectoryError),
        (editor.write_bytes, ["/a", "text"], TypeError),
        (editor.write_bytes, ["/a", 3], TypeError),
        (editor.write_bytes, ["/" + "n" * 300, b""], ValueError),
        (editor.setxattr, ["/etc", "system.x", b""], ValueError),
        (editor.apply, ["delete", "/etc"], ValueError),
        (editor.save, [tmp_path / "missing" / "out"], FileNotFoundError),
    ]:
        with pytest.raises(kind):
            call(*arguments)
    with pytest.raises(TypeError, match="'samllest'"):
        editor.to_bytes(samllest=True)
    with pytest.raises(backhand.Conflict) as conflict:
        editor.apply("expect", "/etc/passwd", "0" * 64)
    assert conflict.value.paths == ("/etc/passwd",)
    assert editor.changes == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scripts(firmware, tmp_path, encoding):
    script = tmp_path / "changes.txt"
    script.write_bytes("write /é text\r\nrm /lib/modules/*.ko\r\nmv /gone /x\r\n".encode(encoding))
    editor = firmware.edit()
    with pytest.raises(FileNotFoundError, match="changes.txt, line 3"):
        editor.run_file(script)
    root = result_of(editor).root
    assert (root / "é").read_text() == "text\n" and not list(root.rglob("*.ko"))


def test_archives_and_layers(tmp_path):
    def archive(name):
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w:gz") as tar:
            tar.addfile(tarfile.TarInfo(name))
        return content.getvalue()

    (tmp_path / "c.tgz").write_bytes(archive("c"))
    editor = backhand.create()
    editor.put_tar(archive("a"))
    editor.put_tar(io.BytesIO(archive("b")), "/opt")
    editor.put_tar(tmp_path / "c.tgz", "/opt")
    editor.put_layer(archive("opt/.wh.b"))
    assert [str(it) for it in result_of(editor).root.rglob("*")] == ["/a", "/opt", "/opt/c"]


@pytest.mark.parametrize("compressor", ["gzip", "xz", "lzo", "lz4", "zstd:level=3"])
def test_creating_from_a_directory(firmware, tmp_path, compressor):
    firmware.extract(tmp_path / "tree")
    editor = backhand.create(tmp_path / "tree", compressor=compressor, block_size=8192)
    content = editor.to_bytes()
    made = backhand.open(content)
    assert (made.compressor, made.block_size) == (compressor.partition(":")[0], 8192)
    assert len(content) % 4096 == 0 and made.verify(targets=["linux"])
    assert [it.path for it in firmware.diff(made)] in ([], ["/"])


def test_host_files_follow_the_defaults(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("text")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    for keywords, uid, time in ({}, 0, 1000), ({"keep_owners": True, "time": 7}, os.getuid(), 7):
        editor = backhand.create(**keywords)
        editor.put("file", "/file")
        made = result_of(editor)
        found = (made.root / "file").stat()
        assert (found.st_uid, found.st_mtime, made.info()["created"]) == (uid, time, time)


def test_an_old_dialect_is_converted():
    old = backhand.open(ASSETS / "dialects/v2.1-le-lzma9-7z-gen.bin")
    editor = old.edit()
    editor.configure(kind="le_v4_0", compressor="gzip")
    with pytest.warns(backhand.BackhandWarning):
        new = result_of(editor)
    assert (new.kind, new.compressor) == ("le_v4_0", "gzip")
    assert not [it for it in old.diff(new) if "content" in it.changes or it.status != "changed"]


def test_what_does_not_fit_is_not_written(tmp_path):
    editor = image_of({}).edit()
    editor.write_bytes("/noise", random.Random(0).randbytes(50_000))
    with pytest.raises(backhand.TooLarge) as raised:
        editor.save(tmp_path / "out", max_size=8192, fit=True)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.errno == errno.EFBIG and error.excess > 40_000
    assert "/noise" in " ".join(error.remedies)
    assert os.listdir(tmp_path) == []


def test_an_unknown_wrapper_is_a_warning_or_a_refusal():
    editor = backhand.open(b"\x01VENDOR" * 70 + (ASSETS / "xz.sqfs").read_bytes()).edit()
    editor.remove("/indexed")
    with pytest.warns(backhand.BackhandWarning) as caught:
        editor.to_bytes()
    assert caught[0].filename == __file__
    with pytest.raises((OSError, ValueError)):
        editor.to_bytes(strict=True)
