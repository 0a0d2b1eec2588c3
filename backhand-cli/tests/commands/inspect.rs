//! `backhand info`, `scan`, `ls`, `verify`, `diff`, `du` and `to-tar`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use backhand::{FilesystemWriter, Image, NodeHeader};
use serde_json::{Value, json};

use crate::support::{Outcome, Run, asset, noise, ours, read_manifest, scratch};

const FIRMWARE_OFFSET: usize = 30161;
const HEADER: NodeHeader = NodeHeader::new(0o644, 0, 0, 1_700_000_000);

fn backhand(words: &str, image: impl AsRef<Path>) -> Run {
    ours("backhand").words(words).arg(image.as_ref())
}

fn parsed(outcome: Outcome) -> Value {
    serde_json::from_slice(&outcome.stdout).unwrap()
}

/// The lines of standard output, with single spaces between the columns.
fn lines(outcome: Outcome) -> Vec<String> {
    outcome
        .text()
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

fn edited(directory: &Path, name: &str, edit: impl FnOnce(&mut FilesystemWriter)) -> PathBuf {
    let mut writer = FilesystemWriter::from_image(&Image::open(asset(name)).unwrap()).unwrap();
    edit(&mut writer);
    writer.write_to_path(directory.join("edited.sqfs")).unwrap();
    directory.join("edited.sqfs")
}

/// The sample firmware with a changed byte in its first large file.
fn damaged_firmware() -> Vec<u8> {
    let mut bytes = fs::read(asset("firmware.bin")).unwrap();
    bytes[FIRMWARE_OFFSET + 1000] ^= 1;
    bytes
}

#[test]
fn info_describes_the_filesystem_and_its_surroundings() {
    let info = parsed(backhand("info --json", asset("firmware.bin")).succeeds());
    let manifest = read_manifest(&asset("firmware.bin"));
    assert_eq!(info["offset"], FIRMWARE_OFFSET);
    assert_eq!((&info["dialect"], &info["compressor"]), (&json!("le_v4_0"), &json!("xz")));
    assert_eq!(info["counts"]["files"], manifest.values().filter(|it| it.kind == 'f').count());
    assert_eq!(info["file_size"], fs::metadata(asset("firmware.bin")).unwrap().len());
    assert!(info["room"].as_u64().unwrap() > 0);

    let text =
        lines(backhand("info", asset("dialects/v3.0-le-lzma4-hsqt-ddwrt-gen.bin")).succeeds());
    assert!(text.contains(&"Container none".into()), "{text:#?}");
    assert!(text.last().unwrap().starts_with("mksquashfs -kind le_v3_0_hsqt_lzma4 -comp lzma"));
}

#[test]
fn scan_finds_each_filesystem_among_stray_magics() {
    let [gzip, old] =
        ["gzip.sqfs", "dialects/v2.1-le-lzma9-7z-gen.bin"].map(|it| fs::read(asset(it)).unwrap());
    let dump = [&b"xhsqs"[..], &noise(300, 1), &gzip, b"sqsh", &old].concat();
    let found = parsed(backhand("scan --json", "-").stdin(dump.clone()).succeeds());
    let outline: Vec<_> =
        found.as_array().unwrap().iter().map(|it| json!([it["offset"], it["dialect"]])).collect();
    assert_eq!(outline, [json!([305, "le_v4_0"]), json!([309 + gzip.len(), "le_v2_1_lzma9"])]);
    assert_eq!(lines(backhand("scan --offset 306", "-").stdin(dump).succeeds()).len(), 2);

    let none = backhand("scan --json", "-").stdin(&gzip[..2000]).exits(1);
    assert_eq!(parsed(none.says("cut short").says("no filesystem found")), json!([]));
}

#[test]
fn ls_agrees_with_the_manifest() {
    let listed = parsed(backhand("ls --json --sha256 --threads 3", asset("zstd.sqfs")).succeeds());
    let listed = listed.as_array().unwrap();
    let manifest = read_manifest(&asset("zstd.sqfs"));
    assert_eq!(listed.len(), manifest.len());
    for (path, wanted) in
        manifest.iter().filter(|(path, it)| it.kind == 'f' && !path.contains('\\'))
    {
        let found = listed.iter().find(|it| it["path"] == format!("/{path}")).unwrap();
        assert_eq!((&found["sha256"], &found["uid"]), (&json!(wanted.detail), &json!(wanted.uid)));
        assert_eq!(found["mode"], format!("{:04o}", wanted.mode));
    }
    assert!(listed.iter().any(|it| it["path_hex"] == "2f6574632f636166e9"));
    assert!(listed.iter().any(|it| it["hard_link_to"] == "/data/blocks"));

    let ping = lines(backhand("ls", asset("zstd.sqfs")).arg("bin/ping").succeeds());
    assert_eq!(
        ping,
        ["f 0755 0:0 4500 2023-11-14T22:13:20Z /bin/ping", "security.capability: cap_net_raw=ep"]
    );
    backhand("ls", asset("zstd.sqfs")).arg("absent").exits(2).says("absent: no such file");
}

#[test]
fn verify_tells_whole_from_damaged_from_unreadable() {
    assert!(
        backhand("verify --for linux,grub", asset("firmware.bin"))
            .succeeds()
            .text()
            .contains(": ok")
    );
    let refused = lines(backhand("verify --for u-boot", asset("firmware.bin")).exits(1));
    assert_eq!(refused[0], "error codec xz is not supported [u-boot]");

    let report = parsed(backhand("verify --json", "-").stdin(damaged_firmware()).exits(1));
    let finding = &report["filesystems"][0]["findings"][0];
    assert_eq!((&report["ok"], &finding["rule"]), (&json!(false), &json!("damage")));
    assert_eq!(finding["path"], "/bin/busybox");

    let whole = fs::read(asset("gzip.sqfs")).unwrap();
    for words in ["verify", "verify --offset 0"] {
        assert!(backhand(words, "-").stdin(&whole[..2000]).exits(1).text().contains("cut short"));
    }
    let second_is_bad = [&whole[..], &damaged_firmware()].concat();
    backhand("verify", "-").stdin(second_is_bad.clone()).exits(1);
    backhand("verify --offset 0", "-").stdin(second_is_bad).succeeds();
    backhand("verify --limit max-entries=5", asset("gzip.sqfs")).exits(2).says("max-entries");
    backhand("verify --for windows", asset("gzip.sqfs")).exits(2).says("linux, u-boot or grub");
}

#[test]
fn what_is_no_image_cannot_be_inspected() {
    for command in ["info", "ls", "verify", "du", "to-tar"] {
        backhand(command, "-").stdin(noise(5000, 1)).exits(2).says("not a SquashFS image");
        backhand(command, "absent.sqfs").exits(2).says("absent.sqfs");
        backhand(command, asset("gzip.sqfs")).words("--kind be_v3_0").exits(2).says("be_v3_0");
    }
    backhand("diff", asset("gzip.sqfs")).arg("absent.sqfs").exits(2).says("absent.sqfs");
    backhand("diff -", "-").exits(2).says("only one");
}

#[test]
fn diff_shows_old_and_new_values() {
    let directory = scratch();
    let old = asset("gzip.sqfs");
    assert_eq!(backhand("diff", &old).arg(asset("xz.sqfs")).succeeds().text(), "");
    let equal = parsed(backhand("diff --json", &old).arg(&old).succeeds());
    assert_eq!(equal, json!({ "equal": true, "differences": [] }));

    let new = edited(directory.path(), "gzip.sqfs", |writer| {
        let sys_admin = [0x0200_0001_u32, 1 << 21, 0, 0, 0].map(u32::to_le_bytes).concat();
        writer.set_xattr("bin/ping", "security.capability", sys_admin).unwrap();
        writer.set_mode("bin/ping", 0o4755).unwrap();
        writer.set_mtime("bin/su", 0).unwrap();
        writer.remove("dev/null").unwrap();
        writer.replace_file("etc/passwd", &b"root::0:0::/root:/bin/sh"[..]).unwrap();
        writer.push_file(&b"new\n"[..], "new", HEADER).unwrap();
    });
    let expected = [
        "changed /bin/ping",
        "mode 0755 -> 4755",
        "xattr security.capability: cap_net_raw=ep -> cap_sys_admin=ep",
        "removed /dev/null (character device 1,3, 0666, 0:0)",
        "changed /etc/passwd",
        "content 26 bytes -> 24 bytes",
        "--- a/etc/passwd",
        "+++ b/etc/passwd",
        "@@ -1,1 +1,1 @@",
        "-root:x:0:0::/root:/bin/sh",
        "+root::0:0::/root:/bin/sh",
        "\\ No newline at end of file",
        "added /new (file of 4 bytes, 0644, 0:0)",
        "--- /dev/null",
        "+++ b/new",
        "@@ -0,0 +1,1 @@",
        "+new",
        "1 added, 1 removed, 2 changed",
    ];
    assert_eq!(lines(backhand("diff --text --ignore-times", &old).arg(&new).exits(1)), expected);
    let report = parsed(backhand("diff --json", &old).arg(&new).exits(1));
    let su = &report["differences"][1];
    assert_eq!(
        json!([su["path"], su["changes"], su["new"]["mtime"]]),
        json!(["/bin/su", ["time"], 0])
    );
}

#[test]
fn a_finding_survives_a_closed_pipe() {
    let mut diff = backhand("diff", asset("gzip.sqfs")).arg(asset("uncompressed.sqfs"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = diff.command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn names_cannot_steer_a_terminal() {
    let directory = scratch();
    let image = edited(directory.path(), "uncompressed.sqfs", |writer| {
        let name = OsStr::from_bytes(b"\x1b[2J\n\xff");
        writer.push_file(&noise(99, 1)[..], name, HEADER).unwrap();
        writer.set_xattr(name, "user.\x1b", "\x1b").unwrap();
        writer.push_symlink(name, "link", HEADER).unwrap();
    });
    for run in [
        backhand("ls", &image),
        backhand("du -a", &image),
        backhand("diff", asset("uncompressed.sqfs")).arg(&image),
    ] {
        let text = String::from_utf8(run.output().stdout).unwrap();
        assert!(text.contains(r"/\x1b[2J\x0a\xff") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn du_adds_up_and_narrows_down() {
    let du =
        |words: &str| parsed(backhand("du --json", asset("firmware.bin")).words(words).succeeds());
    let paths = |words: &str| {
        du(words)["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["path"].clone())
            .collect::<Value>()
    };
    let size = Image::open(asset("firmware.bin")).unwrap().superblock().bytes_used;
    for report in [du(""), du("--glob *.ko")] {
        let parts =
            ["stored", "metadata", "unused", "unselected"].map(|key| report[key].as_u64().unwrap());
        assert_eq!((parts.iter().sum::<u64>(), &report["total"]), (size, &json!(size)));
    }
    assert_eq!(paths("--depth 0"), json!(["/"]));
    assert_eq!(paths("--glob *.ko --glob /www -d 1"), json!(["/", "/lib", "/www"]));
    assert_eq!(paths("--all --glob hostname"), json!(["/", "/etc", "/etc/hostname"]));
    assert_eq!(paths("--largest 2"), json!(["/bin/busybox", "/lib/libc.so"]));
    let text = lines(backhand("du --bytes", asset("firmware.bin")).succeeds());
    assert_eq!(text.last().unwrap(), &format!("{size} 100.0% (total)"));
    backhand("du --glob absent", asset("firmware.bin")).succeeds().says("no file matches");
    backhand("du --glob=", asset("firmware.bin")).exits(2).says("empty");
}

#[test]
fn the_treemap_in_the_docs_is_current() {
    let directory = scratch();
    let drawn = directory.path().join("treemap.svg");
    backhand("du", asset("firmware.bin")).arg("--svg").arg(&drawn).succeeds();
    let is_current = fs::read(drawn).unwrap() == fs::read(asset("../docs/treemap.svg")).unwrap();
    assert!(is_current, "run: backhand du test-assets/firmware.bin --svg docs/treemap.svg");
}

#[test]
fn to_tar_writes_all_or_nothing() {
    let directory = scratch();
    let archive = directory.path().join("out.tar");
    let piped = backhand("to-tar", asset("gzip.sqfs")).succeeds().says("/dev/socket: left out");
    backhand("to-tar --threads 1", asset("xz.sqfs")).arg(&archive).succeeds();
    assert!(fs::read(&archive).unwrap().starts_with(b"./\0"));
    backhand("to-tar", asset("gzip.sqfs")).arg(&archive).succeeds();
    backhand("to-tar", "-").arg(&archive).stdin(damaged_firmware()).exits(2).says("/bin/busybox");
    assert!(fs::read(&archive).unwrap() == piped.stdout);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);

    let image = edited(directory.path(), "gzip.sqfs", |_| {});
    backhand("to-tar", &image).arg(&image).exits(2).says("would replace the image");
    backhand("du", &image).arg("--svg").arg(&image).exits(2).says("would replace the image");
}
