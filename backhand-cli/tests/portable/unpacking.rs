//! `unpack --portable` and `pack`.

use std::fs;

use crate::support::*;

/// Windows needs no asking.
const UNPACK: &str =
    if cfg!(windows) { "backhand unpack in work" } else { "backhand unpack in work --portable" };

fn edit_manifest(folder: &Folder, old: &str, new: &str) {
    let text = String::from_utf8(folder.read("work/manifest")).unwrap();
    assert!(text.contains(old), "no {old} in {text}");
    folder.write("work/manifest", text.replacen(old, new, 1));
}

#[test]
fn nothing_is_lost() {
    for folder in
        [Folder::with_awkward_image(), Folder::with("xz.sqfs"), Folder::with("sysupgrade.bin")]
    {
        folder.run(UNPACK).succeeds();
        folder.run("backhand pack work out").succeeds();
        folder.run("backhand diff in out").succeeds();
        folder.run("backhand diff in work").succeeds();
    }
}

#[test]
fn the_tree_is_the_same_on_every_system() {
    let folder = Folder::with_awkward_image();
    folder.run(UNPACK).succeeds();
    let wanted = "%5Crooted,%CON,%aux.c,..%5Cescaped,Dir,LONGER%7E1,Twin.h,a%7Cb,c%3Adrive,caf%E9,\
        dir%2,empty%3F,hard,hard%3Atoo,line%0Abreak,longer name,plain,plain%20,plain%2E,\
        plain%3Astream,twin%3.h,what%3F";
    assert_eq!(folder.names("work/root").join(","), wanted);
    assert_eq!(folder.read("work/root/a%7Cb/in%2Aside"), b"a|b/in*side");
}

#[test]
fn edits_reach_the_true_names() {
    let folder = Folder::with_awkward_image();
    folder.run(UNPACK).succeeds();
    folder.write("work/root/%aux.c", "new");
    folder.write("work/root/dir%2/added", "new");
    fs::remove_file(folder.at("work/root/twin%3.h")).unwrap();
    fs::remove_dir_all(folder.at("work/root/a%7Cb")).unwrap();
    edit_manifest(&folder, r"target=../a\x5cb\x20c", "target=elsewhere");
    edit_manifest(&folder, "f 4711", "l 0777 0 0 0 /sh target=plain\nf 0750");
    edit_manifest(&folder, "h /link2 /link\n", "");
    folder.run("backhand pack work out").succeeds();
    let wanted = [
        ("/aux.c", "content"),
        ("/a|b", "removed"),
        ("/a|b/in*side", "removed"),
        ("/dir/added", "added"),
        ("/hard:too", "mode"),
        ("/link", "target"),
        ("/link2", "removed"),
        ("/plain", "mode"),
        ("/sh", "added"),
        ("/twin.h", "removed"),
    ];
    assert_eq!(folder.changes("in", "out"), listed(wanted));
}

#[test]
fn a_manifest_cannot_lead_outside_or_say_two_things() {
    for (old, new, fault) in [
        ("as=%CON", "as=../original.bin", "slash"),
        ("as=%CON", "as=..", "reserved"),
        ("/Twin.h", "/Twin.h as=plain", "in the tree twice"),
        ("/Twin.h", "/Twin.h target=x", "only the type l"),
        (r"target=../a\x5cb\x20c", "target=", "is no link"),
        (
            r" target=../a\x5cb\x20c",
            "",
            if cfg!(windows) { "is no link" } else { "not in the tree" },
        ),
        ("f 4711", "f 0644 0 0 0 /again as=%CON\nf 4711", "shares as="),
    ] {
        let folder = Folder::with_awkward_image();
        folder.run(UNPACK).succeeds();
        edit_manifest(&folder, old, new);
        folder.run("backhand pack work out").exits(2).says("line ").says(fault);
        assert!(!folder.at("out").exists());
    }
}

#[test]
fn links_that_go_with_their_directory_are_named() {
    let folder = Folder::with("sysupgrade.bin");
    folder.run(UNPACK).succeeds();
    assert_eq!(folder.run("backhand pack work out").succeeds().stderr, "");
    fs::rename(folder.at("work/root/bin"), folder.at("work/root/moved")).unwrap();
    folder
        .run("backhand pack work out")
        .succeeds()
        .says("leaving out '/bin/")
        .says("rename the lines");
}

#[cfg(unix)]
#[test]
fn a_link_cannot_have_two_targets() {
    let folder = Folder::with("sysupgrade.bin");
    folder.run("backhand unpack in work").succeeds();
    edit_manifest(&folder, " /bin/sh\n", " /bin/sh target=other\n");
    folder.run("backhand pack work out").exits(2).says("'/bin/sh' has another target=");
}

#[test]
fn a_stored_directory_of_version_3_packs() {
    let folder = Folder::with("unpacked-v3/original.bin");
    folder.run("backhand pack --quiet").arg(asset("unpacked-v3")).arg("out").succeeds();
    let wanted =
        [("/a:b", "content"), ("/added", "added"), ("/link", "target"), ("/twin", "removed")];
    assert_eq!(folder.changes("in", "out"), listed(wanted));
    assert_eq!(folder.image("out").read("/link").unwrap(), b"edited\n");
}

#[cfg(windows)]
#[test]
fn links_that_a_copy_has_lost_are_not_packed_as_removed() {
    let folder = Folder::with("sysupgrade.bin");
    folder.run(UNPACK).succeeds();
    edit_manifest(&folder, "/bin/sh target=busybox", "/bin/sh");
    folder.write("work/root/bin/sh", "busybox");
    folder.run("backhand pack work out").exits(2).says("'/bin/sh' is no link").says("--portable");
}
