//! Signals at known points: strace sends one as a system call begins.

use crate::support::*;

/// `backhand` in `line` gets `signal` at the first `call`.
fn signalled(desk: &Desk, line: &str, call: &str, signal: &str) -> Run {
    let strace = format!("strace -f -o /dev/null -e inject={call}:signal={signal}:when=1");
    desk.shell(&line.replace("backhand ", &format!("{strace} backhand ")))
}

#[test]
fn no_signal_leaves_a_temporary_file() {
    for_each_writer(|desk, write, wanted| {
        for (call, signal) in
            [("write,pwrite64", "TERM"), ("fsync", "ALRM"), ("rename,renameat", "USR1")]
        {
            // With a preloaded library, as under fakeroot, the temporary file has a name throughout.
            for preload in ["", "libc.so.6"] {
                desk.write("out", "old");
                let names = desk.names();
                let outcome =
                    signalled(desk, write, call, signal).env("LD_PRELOAD", preload).output();
                assert!(
                    outcome.status.is_none_or(|it| it > 128),
                    "{write} at {call}: {}",
                    outcome.stderr
                );
                assert!([b"old", wanted].contains(&&desk.read("out")[..]), "{write} at {call}");
                assert_eq!(desk.names(), names, "{write} at {call}");
            }
        }
    });
}

#[test]
fn an_ignored_signal_stays_ignored() {
    for_each_writer(|desk, write, wanted| {
        signalled(desk, &format!("trap '' INT; {write}"), "fsync", "INT").succeeds();
        assert!(desk.read("out") == wanted, "{write}");
    });
    let desk = Desk::with(asset("firmware.bin"));
    for command in ["unpack in work", "unsquashfs -d out in"] {
        let line = format!("trap '' HUP; backhand {command}");
        signalled(&desk, &line, "mkdirat", "HUP").succeeds();
    }
    desk.shell("diff -r --no-dereference work/root out").succeeds();
}
