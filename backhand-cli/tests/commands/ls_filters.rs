//! The filters of `backhand ls`.

use serde_json::Value;

use crate::support::{Outcome, Run, asset, ours};

fn ls(words: &str) -> Run {
    ours("backhand").words("ls --json").arg(asset("gzip.sqfs")).words(words)
}

fn entries(outcome: Outcome) -> Vec<Value> {
    serde_json::from_slice(&outcome.stdout).unwrap()
}

#[test]
fn filters_combine() {
    for (words, wanted) in [
        ("--perm -u+s", "/bin/su"),
        ("--perm /7000", "/bin/su /tmp"),
        ("--perm /7000 --type directory", "/tmp"),
        ("--perm 400", "/data/empty"),
        ("--perm -o+w --perm -o+t", "/tmp"),
        ("--type p,block-device --type s --glob *-x", "/dev/disk-x /dev/fifo-x /dev/socket-x"),
        ("--glob ping --glob /etc/deep/er", "/bin/ping /etc/deep/er /etc/deep/er/leaf"),
        ("--xattr security.capability", "/bin/ping"),
        ("/etc --xattr user.kind --xattr user.shared --type f --sha256", "/etc/passwd"),
        ("--xattr user", ""),
    ] {
        let entries = entries(ls(words).succeeds());
        let paths: Vec<_> = entries.iter().map(|it| it["path"].as_str().unwrap()).collect();
        assert_eq!(paths.join(" "), wanted, "{words}");
    }
    ls("--type x").exits(2).says("'x' is not a type");
    ls("--perm -9").exits(2).says("'9' is not a mode");
}

#[test]
fn only_what_is_listed_is_hashed() {
    let both = entries(ls("--sha256 --glob blocks --glob hard").succeeds());
    assert_eq!(both[1]["hard_link_to"], "/data/blocks");
    // The limit is below the size of /data/holes.
    let later_name = entries(ls("--sha256 --glob hard --limit max-output=1M").succeeds());
    assert!(both[0]["sha256"].is_string() && later_name[0]["sha256"] == both[0]["sha256"]);
    assert_eq!(later_name[0].get("hard_link_to"), None);
}
