//! `backhand diff` against trees that root, fakeroot and squashfs-tools have extracted.

use crate::support::*;

#[test]
fn roots_tree_is_compared_exactly() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.run(theirs("unsquashfs"), "-q -d tree in").succeeds();
    assert_eq!(desk.backhand("diff in tree").succeeds().stderr, "");
    let changes = "cd tree; chmod u-s bin/su; chown 5:6 data/empty; rm dev/null
        cp -p --remove-destination data/blocks data/hard
        python3 -c 'import os; os.removexattr(\"bin/ping\", \"security.capability\")'";
    desk.shell(changes).succeeds();
    let text = desk.backhand("diff in tree --ignore-times").exits(1).text();
    for wanted in [
        "security.capability: cap_net_raw=ep -> none",
        "mode       4755 -> 0755",
        "owner      0:0 -> 5:6",
        "hard-link  /data/blocks -> none",
        "removed  /dev/null",
        "0 added, 1 removed, 4 changed",
    ] {
        assert!(text.contains(wanted), "no {wanted:?} in {text}");
    }
}

#[test]
fn a_tree_under_fakeroot_is_compared_exactly() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.run(Run::new("install"), "-m 755")
        .arg(our_commands().join("unsquashfs"))
        .arg(".")
        .succeeds();
    let script = "fakeroot sh -ec './unsquashfs -q -n -d tree in; backhand diff in tree
        chown 5:6 tree/dev/null; backhand diff in tree'";
    let text = desk.shell_as_user(script).exits(1).text();
    assert!(text.ends_with("-> 5:6\n0 added, 0 removed, 1 changed\n"), "{text}");
}
