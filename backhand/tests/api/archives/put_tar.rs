//! `Editor::put_tar`.

use super::*;

#[track_caller]
fn check(image: &str, archive: &str, path: &str, wanted: &str) -> Vec<String> {
    let mut editor = editor_of(image);
    editor.put_tar(&tar(archive)[..], path).unwrap();
    assert_eq!(members_of(&mut editor), wanted);
    changes_of(&editor)
}

#[track_caller]
fn refusal(image: &str, archive: &str, path: &str) -> String {
    editor_of(image).put_tar(&tar(archive)[..], path).unwrap_err().to_string()
}

#[test]
fn every_kind_of_member_arrives_with_its_attributes_and_parents() {
    let changes = check(
        "",
        "./ m750 u3, d/f=1 m4711 u7 t9 xuser.a=b, h=>d/f, l->d, null#1 u2, p|, .wh.x=2",
        "/a/b",
        "a/, a/b/ m750 u3, a/b/.wh.x=2, a/b/d/, a/b/d/f=1 m4711 u7 t9 xuser.a=b, a/b/h=>a/b/d/f, \
         a/b/l->d, a/b/null#1 u2, a/b/p|",
    );
    assert_eq!(changes, ["added /a (9 entries)"]);
    check("", "", "/made", "made/");
}

#[test]
fn only_listed_directories_below_the_top_change() {
    let archive = "./ m700 u1000, tmp/x=1, etc/ m750 u2 t5";
    check("tmp/ m1777, etc/", archive, "/", "etc/ m750 u2, tmp/ m1777, tmp/x=1");
    check("opt/ m711", "./ m700", "/opt", "opt/ m711");
}

#[test]
fn links_of_the_image_are_followed_and_stay() {
    let image = "lib->usr/lib, usr/lib/ m711";
    let wanted = "lib->usr/lib, usr/, usr/lib/ m711, usr/lib/x=1";
    for (archive, path) in [
        ("lib/ m700, lib/x=1", "/"),
        ("lib/x=1", "/"),
        ("./ m700, x=1", "/lib"),
        ("usr/lib/x=0, lib/x=1", "/"),
        ("lib/x=0, usr/lib/x=1", "/"),
    ] {
        assert_eq!(check(image, archive, path, wanted), ["added /usr/lib/x"]);
    }
    check("a/run->/run", "run/pid=1", "/a", "a/, a/run->/run, run/, run/pid=1");
}

#[test]
fn a_replaced_file_keeps_its_links_and_the_xattrs_that_the_member_lacks() {
    let changes = check(
        "a=old u1 xuser.kept=1 xuser.both=1, b=>a",
        "a=new m600 u2 t7 xuser.both=2",
        "/",
        "a=new m600 u2 t7 xuser.both=2 xuser.kept=1, b=>a",
    );
    assert_eq!(changes[1], "replaced /b (a hard link to /a)");
}

#[test]
fn equal_content_keeps_its_blocks_and_its_time() {
    let mut editor = editor_of("a=same, b=same2");
    editor.put_tar(&tar("a=same t9, b=same2 u4")[..], "/").unwrap();
    assert_eq!(members_of(&mut editor), "a=same, b=same2 u4");
    assert_eq!(changes_of(&editor), ["changed /b (owner 0:0 -> 4:4)"]);
    assert_eq!(editor.writer().stats().blocks_encoded, 0);
}

#[test]
fn a_hard_link_may_name_a_file_of_the_image() {
    let image = "opt/a=1 u5, opt/c=2 xuser.a=b";
    check(image, "b=>a, c=>/a", "/opt", "opt/, opt/a=1 u5, opt/b=>opt/a, opt/c=>opt/a");
    check("", "a=1, b=>a, a=2", "/", "a=2, b=1");
    assert!(refusal("d/", "b=>d", "/").starts_with("/b: a hard link to /d, which is no file"));
    assert!(refusal("", "d/, b=>d", "/").contains("no file"));
}

#[test]
fn nothing_leaves_the_destination() {
    let image = "etc/passwd=1, opt/";
    check(image, "../../x=2, /y=3", "/opt", "etc/, etc/passwd=1, opt/, opt/x=2, opt/y=3");
    assert!(refusal(image, "a/../../etc/passwd=2", "/opt").contains("'..'"));
    assert!(refusal(image, "h=>../etc/passwd", "/opt").contains("no file"));
    for archive in
        ["l->/etc, l/passwd=2", "l/x/, l->../etc", "l->/etc, h=>l/passwd", "l->/optional, l/x"]
    {
        assert!(refusal(image, archive, "/opt").contains("leads out of /opt"), "{archive}");
    }
    check("", "l->d, l/x=1", "/opt", "opt/, opt/d/, opt/d/x=1, opt/l->d");
    assert!(refusal("", "l->l, l/x", "/").contains("too many levels"));
}

#[test]
fn a_directory_and_a_file_do_not_replace_each_other() {
    assert_eq!(refusal("a/b=1", "a=2", "/"), "/a: a file cannot replace this directory");
    for (archive, path) in [("a/", "/"), ("a/b", "/"), ("b", "/a")] {
        assert_eq!(refusal("a=1", archive, path), "/a: a directory cannot replace this file");
    }
    check("busybox=1, ls->busybox", "ls=2", "/", "busybox=1, ls=2");
}

#[test]
fn the_defaults_of_new_entries_apply_but_for_the_owner() {
    let archive = tar("d/early=1 t5 u3 xuser.a=b, late=2 t50");
    let mut editor = editor_of("");
    editor.set_new_owner(Some((9, 9)));
    editor.set_latest_time(20);
    editor.set_host_xattrs(false);
    editor.put_tar(&archive[..], "/").unwrap();
    assert_eq!(members_of(&mut editor), "d/ t20, d/early=1 u3 t5, late=2 t20");
    let mut editor = editor_of("");
    editor.set_new_time(30);
    editor.put_tar(&gzipped(&archive)[..], "/").unwrap();
    assert_eq!(members_of(&mut editor), "d/ t30, d/early=1 u3 t30 xuser.a=b, late=2 t30");
}

#[test]
fn what_is_lost_is_a_warning_and_a_short_archive_changes_nothing() {
    let mut editor = editor_of("");
    let archive = tar("a=1 xsystem.odd=1, b=2");
    for len in (0..archive.len() - 1023).step_by(128) {
        assert!(editor.put_tar(&archive[..len], "/opt").is_err(), "{len}");
        assert!(editor.put_tar(&gzipped(&archive[..len])[..], "/opt").is_err(), "{len}");
    }
    assert_eq!(members_of(&mut editor), "");
    editor.put_tar(&archive[..], "/opt").unwrap();
    let warnings: Vec<_> = editor.warnings().collect();
    assert_eq!(warnings, ["/opt/a: SquashFS cannot hold the xattr system.odd"]);
}

#[test]
fn a_path_of_absurd_depth_is_refused() {
    assert!(refusal("", "x", &"/d".repeat(100_000)).ends_with("over 16 KiB long"));
}
