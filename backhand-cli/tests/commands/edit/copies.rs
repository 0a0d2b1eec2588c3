//! What copying does to an unpacked directory is no edit, and an edit in a copy is still one.

use crate::support::*;

/// Each makes `copy` from `work`.
const COPIES: [&str; 8] = [
    "umask 022; cp -RP work copy",
    "umask 026; cp -RP work copy",
    "umask 077; cp -RP work copy",
    "umask 000; cp -RP work copy",
    "mkdir team; chmod 2775 team; umask 002; cp -RP work team; mv team/work copy",
    "mkdir team; chmod 2775 team; umask 027; tar -c work | tar -C team -x; mv team/work copy",
    "cp -a work copy; chmod -R g+w,o= copy",
    "cp -a work copy; find copy -type d -empty -delete",
];

fn unpacked() -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    let modes = "--chmod 664 /data/empty --chmod 2775 /etc/deep --chmod 700 /etc/deep/er";
    desk.backhand("edit in --in-place").words(modes).succeeds();
    desk.backhand("unpack in work").succeeds();
    desk
}

#[test]
fn a_copy_packs_to_the_same_tree() {
    for copy in COPIES {
        let desk = unpacked();
        desk.shell(&format!("{copy}; backhand pack copy out")).succeeds();
        assert_same_tree(&desk.tree("in"), &desk.tree("out"));
    }
}

#[test]
fn a_chmod_and_a_removal_are_seen_in_a_copy() {
    for copy in COPIES {
        let desk = unpacked();
        let edit = "chmod 500 copy/root/etc/passwd; rm -r copy/root/indexed copy/root/bin/su";
        desk.shell(&format!("{copy}; {edit}; backhand pack copy out")).succeeds();
        let mut wanted = desk.tree("in");
        wanted.retain(|name, _| !name.starts_with("indexed") && name != "bin/su");
        wanted.get_mut("etc/passwd").unwrap().mode = 0o500;
        assert_same_tree(&wanted, &desk.tree("out"));
    }
}

#[test]
fn the_mode_of_the_original_says_nothing_about_the_tree() {
    let desk = unpacked();
    desk.shell("chmod 600 work/original.bin work/root/etc/passwd; backhand pack work out")
        .succeeds();
    let mut wanted = desk.tree("in");
    wanted.get_mut("etc/passwd").unwrap().mode = 0o600;
    assert_same_tree(&wanted, &desk.tree("out"));
}

#[test]
fn a_new_directory_does_not_take_the_setgid_bit_of_the_folder() {
    let desk = unpacked();
    let edit = "umask 022; mkdir copy/root/added; backhand pack copy out";
    desk.shell(&format!("{}; {edit}", COPIES[4])).succeeds();
    assert_eq!(desk.tree("out")["added"].mode, 0o755);
}

#[test]
fn what_may_be_a_copy_or_a_chmod_is_refused() {
    for copy in [
        "umask 077; mkdir copy; cp -RP work/manifest work/original.bin work/root copy",
        "cp -a work copy; rm -r copy/root; umask 077; cp -RP work/root copy",
        "cp -a work copy; rm -r copy/root; umask 027; cp -RP work/root copy; chmod +x copy/root/etc/passwd",
        "mv work copy; mv copy/root old; cp -a old copy/root; find copy/root -type d -empty -delete",
    ] {
        let desk = unpacked();
        desk.shell(copy).succeeds();
        desk.backhand("pack copy out").exits(2).says("--ignore-modes");
        assert!(!desk.at("out").exists());
        desk.backhand("pack copy out --ignore-modes").succeeds();
        assert_same_tree(&desk.tree("in"), &desk.tree("out"));
    }
}
