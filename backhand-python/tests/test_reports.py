import os

import pytest
from samples import ASSETS, DAMAGED, image_of, result_of

import backhand


def tree(directory):
    return sorted(str(it.relative_to(directory)) for it in directory.rglob("*"))


def test_extracting_everything(firmware, tmp_path):
    out = tmp_path / "parents" / "out"
    report = firmware.extract(out)
    paths = list(firmware.root.rglob("*"))
    assert tree(out) == sorted(str(it)[1:] for it in paths)
    assert (report.entries, report.problems) == (len(paths) + 1, [])
    assert (out / "bin/sh").read_bytes() == (firmware.root / "bin/busybox").read_bytes()
    with pytest.raises(FileExistsError):
        firmware.extract(out)
    assert firmware.extract(out, overwrite=True) == report


def test_extracting_members(tmp_path):
    editor = backhand.create()
    editor.run("write /a/[b]/c c\nwrite /a/b b\nwrite /d d\nsymlink a /link")
    image = result_of(editor)
    for number, (members, wanted) in enumerate(
        [
            (["a/[b]", image.root / "d"], ["a", "a/[b]", "a/[b]/c", "d"]),
            ("link/b", ["a", "a/b"]),
            (["link"], ["link"]),
            ([], []),
            (["/"], ["a", "a/[b]", "a/[b]/c", "a/b", "d", "link"]),
        ]
    ):
        image.extract(tmp_path / str(number), members)
        assert tree(tmp_path / str(number)) == wanted
    with pytest.raises(FileNotFoundError, match="missing"):
        image.extract(tmp_path / "none", ["d", "missing"])
    assert not (tmp_path / "none").exists()


def test_extracting_damage_raises_or_warns(tmp_path):
    image = backhand.open(DAMAGED)
    with pytest.raises(backhand.DamagedImage):
        image.extract(tmp_path / "stopped")
    with pytest.warns(backhand.BackhandWarning):
        report = image.extract(tmp_path / "salvaged", keep_going=True)
    assert any("damaged" in it for it in report.problems)
    assert os.path.isdir(tmp_path / "salvaged/etc/deep")


def test_verify():
    verdict = backhand.open(DAMAGED).verify()
    assert not verdict and not verdict.ok
    assert {(it.severity, it.rule) for it in verdict.findings} == {("error", "damage")}
    sound = (ASSETS / "zstd.sqfs").read_bytes()
    assert backhand.verify(sound) == backhand.Verdict(True, [])
    assert "codec" in [it.rule for it in backhand.verify(sound, targets="grub").findings]
    allowed = backhand.verify(sound, targets=["grub"], allow=["codec"]).findings
    assert [it.allowed for it in allowed if it.rule == "codec"] == [True]
    with_stump = backhand.verify(sound + sound[:500])
    assert not with_stump and len(sound) in [it.offset for it in with_stump.findings]
    with pytest.raises(ValueError, match="dos"):
        backhand.verify(sound, targets=["dos"])


def test_diff():
    old = image_of({"/same": b"1", "/text": b"a\n", "/gone": b"2", b"/old\xff": b"moved"})
    new = image_of({"/same": b"1", "/text": b"b\n", "/new": b"3", "/to": b"moved"})
    found = {it.path: it for it in old.diff(new, renames=True, text=True)}
    statuses = {path: it.status for path, it in found.items()}
    assert statuses == {"/gone": "removed", "/new": "added", "/text": "changed", "/to": "renamed"}
    assert (found["/to"].old, found["/gone"].new) == (old.root / "old\udcff", None)
    text = found["/text"]
    assert (text.changes, text.old.read_text(), text.new.read_text()) == (["content"], "a\n", "b\n")
    assert text.patch.endswith(b"-a\n+b\n")
    later = image_of({"/same": b"1"}, time=9)
    assert later.diff(image_of({"/same": b"1"}))
    assert not later.diff(image_of({"/same": b"1"}), ignore_times=True)
