//! The summary for programs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::{Value, json};

use crate::support::*;

fn summary_of(run: Run) -> Value {
    serde_json::from_slice(&run.arg("--json").succeeds().stdout).unwrap()
}

#[test]
fn an_edit_tells_every_change_and_the_true_sizes() {
    let desk = Desk::with(asset("firmware.bin"));
    let directories: String = (0..30).map(|number| format!(" --mkdir /d{number}")).collect();
    let edit = desk.backhand("edit in --put new /etc/hostname").words(directories.trim());
    let odd = |bytes| OsStr::from_bytes(bytes);
    let summary =
        summary_of(edit.arg("--mkdir").arg(odd(b"/\"caf\xe9")).arg("-o").arg(odd(b"out\xff")));
    let changes = summary["changes"].as_array().unwrap();
    assert_eq!(changes.len(), 32);
    assert_eq!(
        changes[0],
        json!({"kind": "replaced", "path": "/etc/hostname", "entries": 1, "detail": null})
    );
    assert_eq!(changes[31]["path"], "/\"caf\u{fffd}");
    assert_eq!(changes[31]["path_hex"], "2f22636166e9");
    assert_eq!(
        summary["counts"],
        json!({"added": 31, "replaced": 1, "removed": 0, "moved": 0, "changed": 0})
    );
    assert_eq!(summary["output_hex"], "6f7574ff");
    assert_eq!(summary["dry_run"], false);
    assert!(summary["blocks"]["encoded"].as_u64().unwrap() > 0);

    let old = summary_of(desk.backhand("info in"));
    let new = summary_of(desk.backhand("info").arg(odd(b"out\xff")));
    for key in ["size", "file_size"] {
        assert_eq!(summary[key], json!({"old": old[key], "new": new[key]}));
    }
    assert_eq!(summary["room"], new["room"]);
    assert_eq!(summary["container"], new["container"]);

    desk.shell("backhand edit in -o root --bare; tar -cf in.tar root").succeeds();
    let layers = &summary_of(desk.backhand("edit in.tar --dry-run --mkdir /x"))["layers"];
    assert_eq!((&layers[0]["id"], &layers[0]["part"]), (&json!("tar"), &json!("root")));
}

#[test]
fn pack_and_wrap_and_a_dry_run_have_it_with_their_warnings() {
    let desk = Desk::with(asset("firmware.bin"));
    desk.backhand("unpack in work").succeeds();
    desk.write("work/root/added", "new");
    let summary = summary_of(desk.backhand("pack work - --dry-run"));
    assert_eq!(summary["changes"][0]["path"], "/added");
    assert_eq!((&summary["output"], &summary["dry_run"]), (&Value::Null, &json!(true)));

    let summary = summary_of(desk.backhand("wrap in -o out").arg(asset("gzip.sqfs")));
    assert_eq!(summary["output"], "out");
    assert!(summary["warnings"][0].as_str().unwrap().contains("gzip"), "{summary}");
    assert!(summary.get("changes").is_none());
}

#[test]
fn the_image_and_the_summary_cannot_share_standard_output() {
    let desk = Desk::with(asset("gzip.sqfs"));
    for command in
        ["edit in -o - --mkdir /x", "edit in -o /dev/stdout --mkdir /x", "wrap in in -o -"]
    {
        let outcome =
            desk.backhand(command).arg("--json").exits(2).says("--json needs standard output");
        assert!(outcome.stdout.is_empty());
    }
    assert!(desk.backhand("edit in -o out --rm /missing --json").exits(1).stdout.is_empty());
}
