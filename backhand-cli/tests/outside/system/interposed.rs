//! fakeroot and pseudo, which show a build the owners, devices and xattrs that it may not make.

use crate::support::*;

const PRETENDERS: [&str; 3] = ["fakeroot-sysv", "fakeroot-tcp", "fakeroot-pseudo"];

/// `in` has every type of entry, other owners, privileged xattrs, and modes that shut out the owner.
fn desk() -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    let harder = "--chmod 0 /etc/deep --set-xattr trusted.a b /links/dir --chown 7:8 /links/dir \
        --set-xattr trusted.a c /dev/null";
    desk.backhand("edit in --in-place").words(harder).succeeds();
    desk
}

/// Runs a script as an ordinary user who seems to be root. `$REF` has squashfs-tools.
fn pretend(desk: &Desk, pretender: &str, script: &str) {
    desk.write("script", script);
    let run = desk.shell_as_user(&format!("{pretender} -- bash -eu script"));
    let run = run.env("HOME", desk.at("")).env("REF", std::env::var("SQUASHFS_TOOLS").unwrap());
    let said = run.env("SOURCE_DATE_EPOCH", u32::MAX.to_string()).succeeds().stderr;
    assert!(!said.contains("backhand") && !said.contains("couldn't"), "{said}");
}

fn assert_all_as_in(desk: &Desk, names: &[&str]) {
    let wanted = describe(Mount::image(&desk.at("in")).path());
    for name in names {
        eprintln!("{name}");
        assert_same_tree(&wanted, &describe(Mount::image(&desk.at(name)).path()));
    }
}

#[test]
fn each_side_packs_what_the_other_has_extracted() {
    for pretender in PRETENDERS {
        let desk = desk();
        let script = r#"
            backhand unsquashfs -q -d ours in
            "$REF/unsquashfs" -q -n -d theirs in
            for tree in ours theirs; do
                backhand mksquashfs $tree we-packed-$tree -quiet
                "$REF/mksquashfs" $tree they-packed-$tree -quiet -no-progress
            done
            backhand unsquashfs -q -force -d theirs in
            backhand mksquashfs theirs forced -quiet"#;
        pretend(&desk, pretender, script);
        let packed =
            ["we-packed-ours", "we-packed-theirs", "they-packed-ours", "they-packed-theirs"];
        assert_all_as_in(&desk, &[&packed[..], &["forced"]].concat());
    }
}

#[test]
fn edits_see_the_pretended_tree() {
    for pretender in PRETENDERS {
        let desk = desk();
        let script = "
            backhand unsquashfs -q -d tree in
            backhand edit in -q -o put --owner host --rm '/*' --put tree /
            backhand edit put -q -o synced --owner host --rm /dev --sync tree /
            backhand unpack -q in work
            backhand pack -q work packed
            backhand edit packed -q --in-place";
        pretend(&desk, pretender, script);
        assert_all_as_in(&desk, &["put", "synced", "packed"]);
    }
}

#[test]
fn a_file_of_mode_0_and_an_empty_xattr_are_packed_again() {
    for pretender in PRETENDERS {
        let desk = desk();
        desk.backhand("edit in --in-place --chmod 0 /etc/passwd --set-xattr user.empty")
            .args(["", "/bin"])
            .succeeds();
        pretend(
            &desk,
            pretender,
            "backhand unsquashfs -q -d tree in; backhand mksquashfs tree out",
        );
        assert_all_as_in(&desk, &["out"]);
    }
}

#[test]
fn a_replaced_file_keeps_its_real_owner_and_acl() {
    for pretender in PRETENDERS {
        for prepare in ["chmod 666 in", "chown 65534:65534 in; chmod 600 in; setfacl -m u:9:rw in"]
        {
            let desk = desk();
            let before = desk.shell(&format!("{prepare}; getfacl -n in")).succeeds().text();
            pretend(&desk, pretender, "backhand edit in -iq --mkdir /x");
            assert_eq!(desk.shell("getfacl -n in").succeeds().text(), before, "{pretender}");
            assert!(desk.tree("in").contains_key("x"));
        }
    }
}
