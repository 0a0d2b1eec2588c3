use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

fn unpacked(image: &str) -> Desk {
    let desk = Desk::with(asset(image));
    desk.backhand("unpack in work").succeeds();
    desk
}

fn edit_manifest(desk: &Desk, old: &str, new: &str) {
    let text = String::from_utf8(desk.read("work/manifest")).unwrap();
    assert!(text.contains(old), "{old}");
    desk.write("work/manifest", text.replacen(old, new, 1));
}

#[test]
fn an_untouched_directory_packs_to_the_same_tree_without_the_image() {
    let dialects = ["v2.1-le-lzma9-7z-gen", "v3.0-be-mixed-qshs-huawei-gen", "v4.0-be-xz-avm-gen"];
    let others = ["gzip.sqfs", "firmware.bin", "streamed.sqfs"].map(String::from);
    for name in dialects.map(|name| format!("dialects/{name}.bin")).into_iter().chain(others) {
        let desk = unpacked(&name);
        fs::remove_file(desk.at("in")).unwrap();
        fs::rename(desk.at("work"), desk.at("moved")).unwrap();
        let summary = desk.backhand("pack moved out").succeeds().text();
        assert!(
            summary.contains("all as they were") && summary.contains(" 0 encoded"),
            "{summary}"
        );
        desk.backhand("diff out").arg(asset(&name)).succeeds();
        let old = backhand::Image::open(asset(&name)).unwrap();
        let new = desk.image("out");
        assert_eq!((old.kind(), old.offset()), (new.kind(), new.offset()));
    }
}

#[test]
fn changes_to_the_tree_are_picked_up() {
    let desk = unpacked("gzip.sqfs");
    let at = |name: &str| desk.at("work/root").join(name);
    assert!(describe(&at("")).values().all(|it| it.mode & 0o7000 == 0 && it.xattrs.is_empty()));
    for name in ["bin/su", "bin/ping", "data/empty", "data/hard"] {
        fs::write(at(name), name).unwrap();
    }
    desk.write("work/root/tmp/added", "added");
    fs::hard_link(at("etc/passwd"), at("etc/passwd-")).unwrap();
    desk.chmod("work/root/etc/.hidden", 0o640);
    for name in ["links/dir", "data/exact", "data/holes"] {
        fs::remove_file(at(name)).unwrap();
    }
    symlink("..", at("links/dir")).unwrap();
    symlink("blocks", at("data/exact")).unwrap();
    fs::remove_dir(at("dev")).unwrap();
    desk.backhand("pack work out").succeeds();

    let mut wanted = desk.tree("in");
    wanted.retain(|name, _| !name.starts_with("dev") && name != "data/holes");
    let link = Entry { hard_link_to: Some("etc/passwd".into()), ..wanted["etc/passwd"].clone() };
    wanted.insert("etc/passwd-".into(), link);
    wanted.insert("tmp/added".into(), Entry::file("added"));
    wanted.insert("links/dir".into(), Entry::new('l', 0, ".."));
    wanted.insert("data/exact".into(), Entry::new('l', 0, "blocks"));
    for (name, entry) in &mut wanted {
        match name.as_str() {
            "bin/su" | "bin/ping" | "data/empty" => entry.set_content(name),
            "data/blocks" | "data/hard" => entry.set_content("data/hard"),
            "etc/.hidden" => entry.mode = 0o640,
            _ => {}
        }
    }
    assert_same_tree(&wanted, &desk.tree("out"));
}

#[test]
fn hard_links_survive_a_copy_and_part_when_their_content_does() {
    let desk = unpacked("gzip.sqfs");
    let content = desk.read("work/root/data/hard");
    let mut wanted = desk.tree("in");
    fs::remove_file(desk.at("work/root/data/hard")).unwrap();
    desk.write("work/root/data/hard", content);
    desk.backhand("pack work out").succeeds();
    assert_same_tree(&wanted, &desk.tree("out"));

    desk.write("work/root/data/blocks", "own");
    desk.backhand("pack work out").succeeds();
    wanted.get_mut("data/blocks").unwrap().set_content("own");
    wanted.get_mut("data/hard").unwrap().hard_link_to = None;
    assert_same_tree(&wanted, &desk.tree("out"));
}

#[test]
fn an_interrupted_unpack_leaves_nothing() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let mut writer = backhand::FilesystemWriter::default();
    for number in 0..20_000 {
        writer.push_symlink("x", number.to_string(), Default::default()).unwrap();
    }
    writer.write(fs::File::create(desk.at("in")).unwrap()).unwrap();
    let mut child = desk.backhand("unpack in work").command.spawn().unwrap();
    while !desk.at("work/root").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let is_done = child.wait().unwrap().success() || desk.at("work/manifest").exists();
    assert!(is_done || !desk.at("work").exists());
}

#[test]
fn changes_to_the_manifest_are_picked_up() {
    let desk = unpacked("gzip.sqfs");
    desk.write("work/root/tool", "tool");
    edit_manifest(
        &desk,
        "f 4755 1000 100 1700000000 /bin/su",
        "f 0500 1 2 3 /bin/su xattr=user.a=b",
    );
    edit_manifest(&desk, "c 0666 0 0 1700000000 /dev/null device=1,3\n", "");
    edit_manifest(&desk, "compressor gzip", "compressor xz\nf 4711 5 6 7 /tool\nh /twin /tool");
    edit_manifest(&desk, "block-size 4096", "block-size 8192");
    edit_manifest(&desk, "time 1700000000", "time 9");
    let text = String::from_utf8(desk.read("work/manifest")).unwrap();
    desk.write(
        "work/manifest",
        format!("\u{feff}{}", text.replace('\n', " \r\n").replace(" /", "\t/")),
    );
    desk.backhand("pack work out").succeeds();

    let mut wanted = desk.tree("in");
    wanted.remove("dev/null");
    let su = wanted["bin/su"].clone();
    let xattrs = [("user.a".into(), b"b".into())].into();
    wanted.insert("bin/su".into(), Entry { mode: 0o500, uid: 1, gid: 2, mtime: 3, xattrs, ..su });
    let tool = Entry { mode: 0o4711, uid: 5, gid: 6, mtime: 7, ..Entry::file("tool") };
    wanted.insert("twin".into(), Entry { hard_link_to: Some("tool".into()), ..tool.clone() });
    wanted.insert("tool".into(), tool);
    assert_same_tree(&wanted, &desk.tree("out"));
    let it = *desk.image("out").superblock();
    assert_eq!((it.compressor.name(), it.block_size, it.mod_time), ("xz", 8192, 9));
}

#[test]
fn of_two_xattrs_with_one_name_the_later_counts() {
    let desk = unpacked("gzip.sqfs");
    edit_manifest(&desk, " /bin/su", " /bin/su xattr=user.k=1 xattr=user.k=2");
    desk.backhand("pack work out").succeeds();
    assert_eq!(desk.image("out").xattrs("bin/su").unwrap(), [backhand::Xattr::new("user.k", "2")]);
}

#[test]
fn paths_longer_than_the_hosts_limit_come_back() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let mut writer = backhand::FilesystemWriter::default();
    let directory = format!("{}/", "d".repeat(200)).repeat(45);
    let header = Default::default();
    writer.push_dir_all(&directory, backhand::NodeHeader::new(0o755, 0, 0, 0)).unwrap();
    writer.push_file(&b"deep"[..], directory.clone() + "file", header).unwrap();
    writer.push_symlink("file", directory.clone() + "link", header).unwrap();
    writer.write_to_path(desk.at("in")).unwrap();
    let round_trip = "backhand unpack in work; backhand pack work out; backhand diff in out";
    desk.shell(&format!("{round_trip}; mksquashfs work/root again")).succeeds();
    assert_eq!(desk.image("again").read(directory + "link").unwrap(), b"deep");
}

#[test]
fn a_faulty_manifest_is_refused_by_line() {
    let desk = unpacked("gzip.sqfs");
    let text = desk.read("work/manifest");
    for (line, cause) in [
        ("f 0999 0 0 0 /x", "octal"),
        ("f 0644 me 0 0 /x", "uid"),
        ("f 0644 0 0 /x", "TYPE MODE UID GID TIME PATH"),
        ("f 0644 0 0 0 /a b", r"\x20"),
        ("f 0644 0 0 0 /a\\b", "backslash"),
        ("f 0644 0 0 0 /../x", "reserved"),
        ("f 0644 0 0 0 /missing", "not in the tree"),
        ("f 0644 0 0 0 /x xattr=system.a=b", "cannot hold"),
        ("c 0600 0 0 0 /x", "device=MAJOR,MINOR"),
        ("p 0600 0 0 0 /links/dir/x", "no directory"),
        ("h /x /etc", "any type but d"),
        ("colour blue", "neither a setting"),
        ("block-size 3000", "power of two"),
    ] {
        desk.write("work/manifest", &text);
        edit_manifest(&desk, "\n\n", &format!("\n{line}\n"));
        desk.backhand("pack work out").exits(2).says("work/manifest: line 7: ").says(cause);
    }
    desk.write("work/manifest", [&text[..], b"d 0755 0 0 0 /etc/\n"].concat());
    desk.backhand("pack work out").exits(2).says("'/etc' has a line already");
    edit_manifest(&desk, "manifest 2", "manifest 4");
    desk.backhand("pack work out").exits(2).says("line 1: ").says("not version 4");
    assert!(!desk.at("out").exists());
}

#[test]
fn nothing_of_the_users_is_overwritten_and_nothing_half_done_is_left() {
    let desk = unpacked("gzip.sqfs");
    desk.backhand("unpack in work").exits(2).says("not empty");
    for output in ["work/original.bin", "work/manifest", "work/root/out", "work/probes/out"] {
        desk.backhand("pack work").arg(output).exits(2).says("write it elsewhere");
    }
    desk.backhand("pack work work/out").succeeds();
    desk.backhand("pack work/root out").exits(2).says("work/root/manifest");
    let mut damaged = fs::read(asset("xz.sqfs")).unwrap();
    damaged[200..300].fill(0x55);
    desk.write("in", damaged);
    desk.backhand("unpack in other").exits(2).says("damaged");
    assert!(!desk.at("other").exists());
}

#[test]
fn a_directory_of_version_1_still_packs() {
    let desk = Desk::with(asset("unpacked-v1/original.bin"));
    desk.backhand("pack --ignore-modes").arg(asset("unpacked-v1")).arg("out").succeeds();
    let mut wanted = desk.tree("in");
    assert_eq!((wanted["bin/su"].mode, wanted["etc/shadow"].mode), (0o4755, 0));
    wanted.remove("etc/gone").unwrap();
    wanted.get_mut("etc/hostname").unwrap().set_content("edited\n");
    let console = Entry { gid: 5, mtime: 1_700_000_001, ..Entry::new('c', 0o620, "5,1") };
    wanted.insert("console".into(), console);
    assert_same_tree(&wanted, &desk.tree("out"));
}
