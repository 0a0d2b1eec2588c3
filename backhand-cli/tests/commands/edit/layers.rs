//! What the commands do with the layers around a filesystem.

use serde_json::{Value, json};

use crate::support::*;

/// `two.tar` and `two.tar.gz` hold the images `a` and `b`, as `boot/a.sqfs` and `b.sqfs`.
fn desk_with_two() -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("one/which", "a");
    desk.write("other/which", "b");
    let script = "mkdir boot; mksquashfs one boot/a.sqfs -quiet; mksquashfs other b.sqfs -quiet; \
        tar -cf two.tar boot b.sqfs; gzip -k two.tar";
    desk.shell(script).succeeds();
    desk
}

fn json_of(desk: &Desk, words: &str) -> Value {
    serde_json::from_str(&desk.backhand(words).succeeds().text()).unwrap()
}

#[test]
fn several_filesystems_are_listed_and_chosen_by_name() {
    let desk = desk_with_two();
    for command in ["ls two.tar.gz", "edit two.tar.gz -o out --mkdir /x", "unpack two.tar.gz work"]
    {
        let outcome = desk.backhand(command).output();
        assert_ne!(outcome.status, Some(0), "{command}");
        outcome.says("'boot/a.sqfs', 'b.sqfs'; choose one with --select NAME");
    }
    desk.backhand("edit two.tar -o out --mkdir /x").exits(1).says("'b.sqfs' at offset");
    desk.backhand("ls two.tar.gz --select c")
        .exits(2)
        .says("no filesystem is named 'c'; the file has 'boot");
    for (name, content) in [("boot/a.sqfs", "a"), ("a.sqfs", "a"), ("b.sqfs", "b")] {
        let printed = desk.backhand(&format!("sqfscat -select {name} two.tar.gz which")).succeeds();
        assert_eq!(printed.text(), content);
    }
    // Where offsets serve, reading takes the first and names the others.
    assert_eq!(desk.backhand("sqfscat two.tar which").succeeds().says("'b.sqfs'").text(), "a");
    desk.backhand("diff two.tar.gz two.tar --select a.sqfs").succeeds();
    desk.backhand("diff two.tar.gz two.tar --select a.sqfs --new-select b.sqfs").exits(1);
    let verdict = json_of(&desk, "verify --json two.tar.gz");
    assert_eq!(verdict["filesystems"][1]["selector"], "b.sqfs");
}

#[test]
fn every_way_to_write_changes_only_the_chosen_filesystem() {
    let desk = desk_with_two();
    let ways = [
        "backhand edit two.tar.gz --select b.sqfs -o out --put new /new",
        "add two.tar.gz /new out --file new --select b.sqfs",
        "cp two.tar.gz out; mksquashfs new out -select b.sqfs",
        "backhand unpack two.tar.gz work --select b.sqfs; cp new work/root; backhand pack work out",
        "cp b.sqfs c; mksquashfs new c; backhand wrap two.tar.gz c --select b.sqfs -o out",
    ];
    for way in ways {
        let check = "tar -xzOf out boot/a.sqfs | cmp - boot/a.sqfs; tar -xzOf out b.sqfs > result";
        desk.shell(&format!("rm -f out; {way}; {check}")).succeeds();
        assert_eq!(desk.image("result").read("new").unwrap(), b"new\n", "{way}");
        assert_eq!(desk.image("result").read("which").unwrap(), b"b", "{way}");
    }
}

#[test]
fn info_and_scan_show_each_layer() {
    let desk = Desk::with(asset("sysupgrade.bin"));
    let info = json_of(&desk, "info --json in");
    let layers = info["layers"].as_array().unwrap();
    assert_eq!(layers.iter().map(|it| &it["id"]).collect::<Vec<_>>(), ["fwtool", "tar"]);
    assert_eq!((&layers[0]["checks"][0]["ok"], &layers[1]["room"]), (&json!(true), &Value::Null));
    assert!(layers[1]["part"].as_str().unwrap().ends_with("/root"));
    assert_eq!(json_of(&desk, "scan --json in")[0]["layers"], info["layers"]);

    let mut damaged = desk.read("in");
    damaged[info["offset"].as_u64().unwrap() as usize - 600] ^= 1;
    desk.write("damaged", damaged);
    for command in ["info", "scan"] {
        assert!(!desk.backhand(&format!("{command} in")).succeeds().text().contains("WRONG"));
        assert!(desk.backhand(&format!("{command} damaged")).succeeds().text().contains("WRONG"));
    }
    desk.backhand("verify damaged").exits(1);
    desk.backhand("edit damaged -o out --mkdir /x --strict").exits(1).says("is wrong");
    desk.backhand("edit damaged -o out --mkdir /x").succeeds().says("is wrong");
    desk.backhand("verify out").succeeds();
}

#[test]
fn strict_refuses_what_would_be_a_warning() {
    let desk = Desk::with(asset("firmware.bin"));
    desk.backhand("edit in -o out --mkdir /x --strict").exits(1).says("unknown wrapper");
    desk.backhand("wrap in in -o out --strict").exits(1).says("unknown wrapper");
    assert!(!desk.at("out").exists());
    desk.backhand("edit in -o out --mkdir /x --strict --bare").succeeds();
    Desk::with(asset("sysupgrade.bin")).backhand("edit in -o out --mkdir /x --strict").succeeds();
}

#[test]
fn a_cut_layer_is_named_and_not_written_back() {
    let desk = desk_with_two();
    desk.shell("tar -cf whole.tar b.sqfs; head -c 700 whole.tar > cut.tar; head -c -20 two.tar.gz > cut.gz").succeeds();
    desk.backhand("ls cut.tar").exits(2).says("tar archive");
    desk.backhand("ls cut.gz").exits(2).says("gzip");
    // This filesystem is whole, and the member that follows it is not.
    desk.shell("tar -cf whole.tar b.sqfs in; head -c 6000 whole.tar > cut.tar").succeeds();
    desk.backhand("ls cut.tar --offset 512").succeeds();
    desk.backhand("verify cut.tar --offset 512").exits(1);
    desk.backhand("edit cut.tar --offset 512 -o out --mkdir /x")
        .exits(1)
        .says("tar archive")
        .says("--bare");
    desk.backhand("edit cut.tar --offset 512 -o out --mkdir /x --bare").succeeds();
}

/// A boot loader of 4 KiB, a partition of 64 KiB, and then `rest`.
fn dump(desk: &Desk, rest: &[u8]) -> Vec<u8> {
    let mut partition = desk.read("b.sqfs");
    partition.resize(64 << 10, 0);
    [&[b'B'; 4096], &partition[..], rest].concat()
}

#[test]
fn a_stated_room_keeps_the_filesystem_out_of_an_empty_neighbour() {
    let desk = desk_with_two();
    let before = dump(&desk, &[&[0; 128 << 10][..], b"calibration"].concat());
    desk.write("dump", &before);
    desk.write("fits", noise(50_000, 1));
    desk.write("large", noise(100_000, 1));
    desk.backhand("edit dump -o out --put large /x").succeeds();
    desk.backhand("edit dump -o out --put large /x --room 64K").exits(1).says("room for 65536");
    desk.backhand("edit dump -o out --put fits /x --room 64K").succeeds();
    assert_eq!(desk.read("out")[68 << 10..], before[68 << 10..]);

    desk.backhand("edit dump -o out --put fits /x --room 64K --reserve 8K").succeeds();
    desk.backhand("edit dump -o out --put fits /x --room 64K --reserve 16K")
        .exits(1)
        .says("room for 49152");
    desk.backhand("edit b.sqfs -o out --put fits /x --reserve 16K").exits(1).says("--room");
}

#[test]
fn a_stated_room_lets_the_filesystem_grow_over_stale_bytes() {
    let desk = desk_with_two();
    let before = dump(&desk, &noise(128 << 10, 2));
    desk.write("dump", &before);
    desk.write("large", noise(100_000, 1));
    desk.backhand("edit dump -o out --put large /x").exits(1).says("too large");
    desk.backhand("edit dump -o out --put large /x --room 128K").succeeds();
    let after = desk.read("out");
    assert_eq!((after.len(), &after[104 << 10..]), (before.len(), &before[104 << 10..]));
    assert_eq!(desk.image("out").read("x").unwrap(), desk.read("large"));
}

#[test]
fn wrap_takes_a_filesystem_of_any_tool_and_tells_what_changes() {
    let desk = Desk::with(asset("sysupgrade.bin"));
    desk.write("other", std::fs::read(asset("gzip.sqfs")).unwrap());
    desk.backhand("wrap in other --output out").succeeds().says("changes from xz to gzip");
    desk.backhand("verify out").succeeds();
    assert_same_tree(&desk.tree("other"), &desk.tree("out"));
    desk.backhand("wrap out in --output out").succeeds();
    assert!(desk.read("out") == desk.read("in"));
    desk.backhand("wrap in new --output none").exits(1).says("new: not a SquashFS image");
    desk.backhand("wrap in other --output none --room 1K").exits(1).says("too large");
    assert!(!desk.at("none").exists());
}
