//! What users have stored with release 0.1, and what their scripts expect of it.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::*;

/// With all of `test-assets/released-0.1`, and the files that its script names.
fn desk() -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    for entry in fs::read_dir(asset("released-0.1")).unwrap().map(Result::unwrap) {
        desk.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    desk.write("firmware.bin", fs::read(asset("firmware.bin")).unwrap());
    desk.write("overlay/file", "new\n");
    desk.chmod("overlay", 0o755);
    desk
}

fn text(desk: &Desk, name: &str) -> String {
    String::from_utf8(desk.read(name)).unwrap()
}

fn assert_same_image(desk: &Desk, wanted: &str, found: &str) {
    assert_same_tree(&desk.tree(wanted), &desk.tree(found));
    let settings = |name| {
        let image = desk.image(name);
        (
            image.kind(),
            image.compressor(),
            image.superblock().block_size,
            image.superblock().mod_time,
        )
    };
    assert_eq!(settings(found), settings(wanted));
}

#[test]
fn its_images_open_whole() {
    let desk = desk();
    assert_same_tree(&desk.tree("in"), &desk.tree("made.sqfs"));
    for name in ["made.sqfs", "edited.sqfs", "packed.sqfs"] {
        desk.backhand("verify").arg(name).succeeds();
    }
}

#[test]
fn its_edit_script_has_the_same_result() {
    let desk = desk();
    desk.backhand("edit made.sqfs --script edit.script -o out").succeeds();
    assert_same_image(&desk, "edited.sqfs", "out");
}

#[test]
fn its_unpacked_directories_pack_as_they_did() {
    let desk = desk();
    desk.shell("tar -xpzf unpacked.tar.gz").succeeds();
    for (directory, packed) in [("work", "packed.sqfs"), ("private", "packed-private.sqfs")] {
        desk.backhand("pack").args([directory, "out"]).succeeds();
        assert_same_image(&desk, packed, "out");
    }
}

/// An object may gain members, and a message may be reworded.
fn assert_still_holds(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                let found = new.get(key).unwrap_or_else(|| panic!("{place}.{key} is gone"));
                assert_still_holds(value, found, &format!("{place}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_still_holds(old, new, &format!("{place}[{index}]"));
            }
        }
        (Value::String(_), Value::String(_)) if place.ends_with(".message") => {}
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn its_json_still_holds() {
    let desk = desk();
    let commands = text(&desk, "json-commands");
    assert_eq!(commands.lines().count(), 8);
    for (name, command) in commands.lines().map(|line| line.split_once(' ').unwrap()) {
        let finds_something = ["diff.json", "verify-damaged.json"].contains(&name);
        let printed = desk.backhand(command).exits(finds_something.into()).stdout;
        let [old, new] = [desk.read(name), printed].map(|it| serde_json::from_slice(&it).unwrap());
        assert_still_holds(&old, &new, name);
    }
}

#[test]
fn its_commands_keep_every_flag() {
    let desk = desk();
    let released = text(&desk, "flags");
    assert!(released.lines().count() > 20);
    for (command, flags) in released.lines().map(|line| line.split_once(' ').unwrap()) {
        let binary = command.split("__").next().unwrap();
        let script = desk.backhand("completions bash").arg(binary).succeeds().text();
        let (_, case) = script.split_once(&format!(" {command})\n            opts=\"")).unwrap();
        let offered: BTreeSet<_> = case.split('"').next().unwrap().split(' ').collect();
        let gone: Vec<_> = flags.split(' ').filter(|flag| !offered.contains(flag)).collect();
        assert!(gone.is_empty(), "{command} has lost {gone:?}");
    }
}
