//! All or nothing.

use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[test]
fn a_refused_edit_says_why_and_leaves_every_file_as_it_was() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("out", "earlier");
    desk.write("script", "mkdir /a\n\nrm /b\n");
    desk.write("overlay/etc/deep/x", "direct");
    desk.write("overlay/links/dir/x", "through a link");
    let image = desk.read("in");
    let names = desk.names();
    for (operation, complaint) in [
        ("--rm /missing", "--rm /missing: /missing: no such file"),
        ("--rm /etc/*.conf", "nothing in the image matches"),
        ("--rm /", "the root"),
        ("--rm /etc/passwd/", "only a directory"),
        ("--chmod 755 /bin/*/", "only a directory"),
        ("--put overlay /", "/etc/deep/x: two entries of the source"),
        ("--put missing /x", "cannot read missing"),
        ("--put new /etc", "/etc: a file cannot replace this directory"),
        ("--put new /links/absolute", "cannot replace this symlink"),
        ("--put . /etc/passwd", "/etc/passwd: a directory cannot replace"),
        ("--put new /links/loop/x", "too many levels"),
        ("--put new /links/dangling/x", "no such file"),
        ("--sync new /etc", "not a directory"),
        ("--mv /etc /etc/deep/x", "into itself"),
        ("--mv /bin/su /etc", "already exists"),
        ("--mkdir /etc/passwd", "already exists"),
        ("--symlink x /etc/passwd/where", "not a directory"),
        ("--link /etc /x", "directory"),
        ("--chmod 600 /links/*", "only symbolic links"),
        ("--rm-xattr user.none /etc/**", "no xattr user.none"),
        ("--script script", "script, line 3: /b: no such file"),
        ("--script /dev/null", "no operation"),
        ("--script missing", "missing"),
        ("--max-size 1K", "too large"),
    ] {
        for output in ["-o out", "--in-place"] {
            let edit = desk.backhand("edit in --put new /fine").words(output).words(operation);
            assert_eq!(edit.exits(1).says(complaint).text(), "");
        }
        assert!(
            desk.read("in") == image && desk.read("out") == b"earlier" && desk.names() == names
        );
    }
    for (option, complaint) in [
        ("--set-xattr security.capability raw /bin/su", "list of capabilities"),
        ("--mknod /x q", "MAJOR MINOR"),
        ("--chmod u+q /bin/su", "not a mode"),
        ("--touch teatime /etc", "not a time"),
        ("--touch a /etc", "not a time"),
        ("--comp brotli", "unknown compressor"),
    ] {
        desk.backhand("edit in --put new /fine -o out").words(option).exits(2).says(complaint);
        assert!(desk.read("out") == b"earlier" && desk.names() == names);
    }
    desk.backhand("edit in -o out --rm").arg("").exits(2).says("is empty");
    desk.backhand("edit in --rm /etc").exits(2).says("--output");
    desk.backhand("edit new -o out").exits(1).says("new: not a SquashFS image");
    desk.backhand("edit in -o no/out").exits(1).says("no/out");
}

#[test]
fn an_edit_in_place_keeps_the_files_mode_and_a_link_to_it() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.chmod("in", 0o750);
    symlink("in", desk.at("link")).unwrap();
    desk.backhand("edit link --in-place --rm /etc").succeeds();
    assert!(desk.at("link").is_symlink() && !desk.tree("in").contains_key("etc"));
    assert_eq!(desk.mode("in"), 0o750);
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_image_or_the_new() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("large", prose(400_000));
    let edit = || desk.backhand("edit in --in-place --quiet --put large /large");
    let old = desk.read("in");
    let names = desk.names();
    let start = Instant::now();
    edit().succeeds();
    let mut span = start.elapsed();
    let new = desk.read("in");
    let mut outcomes = [0, 0];
    let signals = [Signal::KILL, Signal::INT, Signal::TERM].into_iter().cycle();
    for (round, (share, signal)) in noise(600, 1).into_iter().zip(signals).enumerate() {
        desk.write("in", &old);
        let mut child = edit().command.stdin(Stdio::null()).spawn().unwrap();
        std::thread::sleep(span * u32::from(share) / 200);
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait().unwrap();
        let found = desk.read("in");
        assert!(status.success() || status.signal() == Some(signal.as_raw()), "{status}");
        assert!(found == new || found == old && !status.success());
        // Linux needs two calls to put a nameless file in another's place.
        for name in desk.names().iter().filter(|name| !names.contains(name)) {
            assert!(signal == Signal::KILL && desk.read(name) == new, "{name} after {signal:?}");
            std::fs::remove_file(desk.at(name)).unwrap();
        }
        // The moments follow the speed of the machine, so that they fall on both sides of the end.
        span = span.mul_f32(if found == new { 0.9 } else { 1.05 });
        outcomes[usize::from(found == new)] += 1;
        if round >= 45 && outcomes.iter().all(|count| *count >= 5) {
            return;
        }
    }
    panic!("old and new images: {outcomes:?}");
}
