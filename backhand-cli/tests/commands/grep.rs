//! `backhand grep`.

use std::fs;

use backhand::{FilesystemWriter, NodeHeader};
use serde_json::{Value, json};

use crate::support::{Desk, asset, prose};

/// With the image `in`, and `small`, which holds these files.
fn desk_with(files: &[(&str, &[u8])]) -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    let mut writer = FilesystemWriter::default();
    for (path, content) in files {
        writer.push_file(*content, *path, NodeHeader::new(0o644, 0, 0, 0)).unwrap();
    }
    writer.write_to_path(desk.at("small")).unwrap();
    desk
}

fn sample() -> Desk {
    desk_with(&[("a.conf", b"Key=1\n-v\nkey=\x1b\xff"), ("bin", b"key\0key\n"), ("empty", b"")])
}

#[test]
fn options_shape_the_output_as_in_grep() {
    let desk = sample();
    for (words, wanted) in [
        ("key", &b"/a.conf:key=\x1b\xff\n"[..]),
        ("-in key=1", b"/a.conf:1:Key=1\n"),
        ("-l key", b"/a.conf\n/bin\n"),
        ("-lc key --glob *.conf", b"/a.conf\n"),
        ("-c key", b"/a.conf:1\n/bin:2\n/empty:0\n"),
        ("-a key --glob /bin", b"/bin:key\0key\n"),
        ("-e -v -e 1$", b"/a.conf:Key=1\n/a.conf:-v\n"),
        ("-- -v", b"/a.conf:-v\n"),
        ("-rEhn Key", b"1:Key=1\n"),
        ("-hc key", b"1\n2\n0\n"),
        ("-H Key", b"small:/a.conf:Key=1\n"),
    ] {
        assert_eq!(
            desk.backhand("grep").words(words).arg("small").succeeds().stdout,
            wanted,
            "{words}"
        );
    }
    desk.backhand("grep key small").succeeds().says("backhand grep: /bin: binary file matches");
    assert_eq!(desk.backhand("grep -F k.y small").exits(1).text(), "");
    desk.backhand("grep ( small").exits(2).says("'(' is not a valid pattern");
    desk.backhand("grep key").exits(2).says("at least one image");
    assert_eq!(desk.backhand_as_user("grep -l ^root: in").succeeds().text(), "/etc/passwd\n");
}

#[test]
fn json_has_a_record_for_each_result() {
    let desk = sample();
    let parsed = |words, status| -> Value {
        let outcome = desk.backhand("grep --json").words(words).exits(status);
        serde_json::from_slice(&outcome.stdout).unwrap()
    };
    let lines = json!([
        {"image": "small", "selector": "@0", "path": "/a.conf", "line": 3,
         "text": "key=\u{1b}\u{fffd}", "text_hex": "6b65793d1bff"},
        {"image": "small", "selector": "@0", "path": "/bin", "binary": true},
    ]);
    assert_eq!(parsed("key small", 0), lines);
    assert_eq!(parsed("key small absent", 2), lines);
    assert_eq!(parsed("-c key small", 0)[1]["count"], 2);
    assert_eq!(parsed("-l . in --glob caf?", 0)[0]["path_hex"], hex::encode(b"/etc/caf\xe9"));
    assert_eq!(parsed("nothing small", 1), json!([]));
}

#[test]
fn a_long_line_is_whole_in_text_and_cut_in_json() {
    let line = "word ".repeat(300_000);
    let desk = desk_with(&[("f", line.as_bytes())]);
    assert!(desk.backhand("grep word small").succeeds().text() == format!("/f:{line}\n"));
    let json = desk.backhand("grep --json word small").succeeds().stdout;
    let json: Value = serde_json::from_slice(&json).unwrap();
    assert!(json[0]["text"] == line[..1 << 20] && json[0]["full_length"] == line.len());
}

#[test]
fn every_filesystem_is_searched_and_named() {
    let desk = sample();
    let small = desk.read("small");
    desk.write("two", [&small[..], &small].concat());
    let second = small.len();
    let outcome = desk.backhand("grep -l Key small new two absent -").stdin(small.clone()).exits(2);
    let wanted = format!("small:/a.conf\ntwo:@0:/a.conf\ntwo:@{second}:/a.conf\n-:/a.conf\n");
    assert_eq!(outcome.says("new: not a SquashFS image").says("absent: No such").text(), wanted);
    for choice in [format!("--offset {second}"), format!("--select @{second}")] {
        assert_eq!(desk.backhand("grep -l Key two").words(&choice).succeeds().text(), "/a.conf\n");
    }
    desk.write("cut", [&small[..], &small[..120]].concat());
    let outcome = desk.backhand("grep -l Key cut").exits(2).says(&format!("at offset {second}"));
    assert_eq!(outcome.text(), "cut:@0:/a.conf\n");
}

#[test]
fn a_damaged_file_is_named_and_the_rest_is_searched() {
    let desk = desk_with(&[("a", &prose(200_000)), ("b", b"needle\n")]);
    let mut bytes = fs::read(desk.at("small")).unwrap();
    bytes[200] ^= 1;
    desk.write("small", bytes);
    let outcome = desk.backhand("grep needle small").exits(2).says("small: /a: damaged image");
    assert_eq!(outcome.text(), "/b:needle\n");
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
    let desk = desk_with(&[("a", &prose(500_000))]);
    let outcome = desk.shell("backhand grep line small small absent | head -n 1").succeeds();
    assert_eq!((&*outcome.text(), &*outcome.stderr), ("small:/a:line 0 of the text\n", ""));
    let outcome = desk.shell("backhand grep line small small >/dev/full").exits(2);
    assert_eq!(outcome.says("cannot write to standard output").stderr.lines().count(), 1);
}
