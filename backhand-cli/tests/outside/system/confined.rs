//! A bare chroot has no `/proc`, and a container may allow no further thread.

use crate::support::*;

#[test]
fn no_command_needs_proc() {
    let without_proc = |desk: &Desk, script: &str| {
        let confined = r#"unshare --mount bash -ec "mount -t tmpfs none /proc; $SCRIPT""#;
        desk.shell(confined).env("SCRIPT", script).succeeds()
    };
    for_each_writer(|desk, write, wanted| {
        without_proc(desk, &format!("{write}; {write}"));
        assert!(desk.read("out") == wanted, "{write}");
        assert!(
            without_proc(desk, &format!("OUT=/dev/stdout; {write}")).stdout == wanted,
            "{write}"
        );
    });
    let desk = Desk::with(asset("gzip.sqfs"));
    sample_tree(&desk.at("tree"));
    without_proc(
        &desk,
        "unset SOURCE_DATE_EPOCH; mksquashfs tree image; unsquashfs -d out image; unsquashfs -f -d out image",
    );
    assert_same_tree(&describe(&desk.at("tree")), &describe(&desk.at("out")));
}

#[test]
fn no_command_needs_a_second_thread() {
    // Only `exec` starts a program under this limit.
    let alone = |desk: &Desk, line: &str| {
        let line = line.replace("backhand ", "exec backhand ");
        desk.shell_as_user(&format!("ulimit -u 1; {line}")).succeeds();
    };
    for_each_writer(|desk, write, wanted| {
        alone(desk, write);
        assert!(desk.read("out") == wanted, "{write}");
    });
    let desk = Desk::with(asset("firmware.bin"));
    for command in ["unsquashfs in", "unpack in work", "verify in", "diff in in", "ls --sha256 in"]
    {
        alone(&desk, &format!("backhand {command}"));
    }
}
