//! The flags around line edits and change sets. The library's tests have the operations themselves.

use crate::support::*;

fn desk() -> Desk {
    Desk::with(asset("sysupgrade.bin"))
}

#[test]
fn optional_covers_only_the_next_operation() {
    let desk = desk();
    desk.backhand("edit in -o out --optional --rm /a --write /b -x --optional --sub /b y -z --append /b --y --chmod -r /b")
        .succeeds();
    assert_eq!(desk.image("out").read("/b").unwrap(), b"-x\n--y\n");
    assert_eq!(desk.tree("out")["b"].mode, 0o200);
    desk.backhand("edit in -o no --optional --rm /a --rm /c").exits(1).says("--rm /c");
    for words in
        ["--rm /etc --optional", "--optional --script new", "--optional --optional --rm /a"]
    {
        desk.backhand(&format!("edit in -o no {words}")).exits(2).says("right before");
    }
    assert!(!desk.at("no").exists());
}

#[test]
fn an_exclude_may_follow_its_put() {
    let desk = desk();
    desk.write("overlay/.git/config", "");
    desk.write("overlay/kept", "");
    desk.backhand("edit in -o out --put overlay / --exclude .git").succeeds();
    let tree = desk.tree("out");
    assert!(tree.contains_key("kept") && !tree.contains_key(".git"));
}

#[test]
fn a_patch_can_come_from_standard_input() {
    let desk = desk();
    let patch = "--- a/etc/hostname\n+++ b/etc/hostname\n@@ -1 +1 @@\n-router\n+gateway\n";
    desk.backhand("edit in -o out --patch -").stdin(patch).succeeds();
    assert_eq!(desk.image("out").read("/etc/hostname").unwrap(), b"gateway\n");
    desk.backhand("edit - -o no --patch -").exits(2).says("only one input");
}

#[test]
fn an_ordinary_user_carries_changes_to_the_next_release() {
    let desk = desk();
    let script = "
        backhand edit in -qo ours --sub /etc/passwd /root /home --rm /usr/sbin --mknod /dev/tty c 5 0 --chown 7 /etc
        backhand diff in ours --save changes || [ $? = 1 ]
        backhand edit in -qo next --write /etc/hostname two
        backhand edit next -qo patched --changes changes
        backhand edit ours -qo wanted --write /etc/hostname two
        backhand diff wanted patched --ignore-times
        backhand edit in -qo clashing --sub /etc/passwd /root /srv --write /usr/sbin/dropbear two";
    desk.shell_as_user(script).succeeds();
    let failed = desk.backhand("edit clashing -o no --changes changes").exits(1);
    let lines: Vec<_> = failed.stderr.lines().collect();
    assert!(
        lines[0].contains("conflict: /etc/passwd: the vendor changed the same lines"),
        "{lines:?}"
    );
    assert!(
        lines[1].contains("conflict: /usr/sbin/dropbear: ") && lines[1].contains("lines 3, 6 of")
    );
    assert!(lines[2].ends_with("2 conflicts, so nothing is written") && !desk.at("no").exists());
    let json: serde_json::Value = serde_json::from_slice(
        &desk.backhand("edit clashing -n --changes changes --json").exits(1).stdout,
    )
    .unwrap();
    assert_eq!(json["conflicts"][1]["path"], "/usr/sbin/dropbear");
    desk.backhand("diff in ours --save changes").exits(2).says("not empty");
}

#[test]
fn a_glob_narrows_a_change_set_but_keeps_it_whole() {
    let desk = desk();
    desk.backhand("edit in -o ours --write /opt/a/x.conf 1 --write /opt/y 2 --rm /usr").succeeds();
    desk.backhand("diff in ours --glob *.conf --save changes").exits(1);
    desk.backhand("edit in -o out --changes changes").succeeds();
    desk.backhand("edit in -o wanted --write /opt/a/x.conf 1").succeeds();
    assert_eq!(desk.tree("out"), desk.tree("wanted"));
}

#[test]
fn what_a_change_set_cannot_hold_is_named() {
    let desk = desk();
    let mut other = desk.read("in");
    // Within the kernel.
    other[9000] ^= 1;
    desk.write("other", other);
    let plain = desk
        .backhand("diff in other")
        .succeeds()
        .says("[tar] member sysupgrade-sample_router/kernel")
        .says("--layers");
    assert_eq!(plain.text(), "");
    desk.backhand("diff in other --save changes")
        .succeeds()
        .says("a change set holds only the tree");
}
