//! Where squashfs-tools goes on and scripts rely on it.

use crate::support::*;

fn desk() -> Desk {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("tree/a", "a");
    desk.write("tree/b", "b");
    desk
}

#[test]
fn a_time_before_1970_becomes_0_with_a_warning() {
    let desk = desk();
    desk.shell(
        "touch -d @-3600 tree/a; touch -d @1000 tree/b; tar -C tree --format=pax -cf a.tar a b",
    )
    .succeeds();
    for command in [
        "mksquashfs tree out -noappend",
        "sqfstar -force out < a.tar",
        "backhand edit in -o out --put tree /",
    ] {
        desk.shell(&format!("unset SOURCE_DATE_EPOCH; {command}")).succeeds().says("1970");
        assert_eq!(
            (desk.tree("out")["a"].mtime, desk.tree("out")["b"].mtime),
            (0, 1000),
            "{command}"
        );
    }
}

#[test]
fn repro_goes_with_source_date_epoch() {
    let desk = desk();
    desk.backhand("mksquashfs tree out -repro").succeeds().says("SOURCE_DATE_EPOCH");
    assert_eq!(i64::from(desk.image("out").superblock().mod_time), EPOCH);
}

#[test]
fn a_reader_of_standard_output_sees_the_progress() {
    let desk = desk();
    let full_bar = regex::Regex::new(r"\d+/\d+ +100%").unwrap();
    for (command, is_shown) in [
        ("mksquashfs tree 1", true),
        ("mksquashfs tree 2 -quiet -progress", true),
        ("mksquashfs tree 3 -no-progress", false),
        ("unsquashfs -d 4 1", true),
        ("unsquashfs -d 5 -n 1", false),
    ] {
        let said = desk.backhand(command).succeeds().text();
        let is_full = full_bar.is_match(&said);
        assert_eq!(is_full, is_shown, "{command}: {said}");
    }
}

#[test]
fn appending_stores_no_xattrs_where_the_image_forbids_them() {
    let desk = desk();
    let xattr = ("user.host", b"private", rustix::fs::XattrFlags::empty());
    rustix::fs::setxattr(desk.at("new"), xattr.0, xattr.1, xattr.2).unwrap();
    for (flags, count) in [("", 1), ("-no-xattrs", 0), ("-kind le_v3_1", 0)] {
        desk.shell(&format!("mksquashfs tree out -noappend {flags}; mksquashfs new out"))
            .succeeds();
        assert_eq!(desk.tree("out")["new"].xattrs.len(), count, "{flags}");
    }
}

#[test]
fn links_to_links_are_defined_in_any_order() {
    let desk = desk();
    let orders =
        "mksquashfs tree one -p 'z L a' -p 'c L z'; mksquashfs tree two -p 'c L z' -p 'z L a'";
    desk.shell(&format!("{orders}; cmp one two")).succeeds();
    assert_eq!(desk.tree("one")["c"].hard_link_to.as_deref(), Some("a"));
    desk.shell("mksquashfs tree ring -p 'c L z' -p 'z L c'").exits(1);
}

#[test]
fn definitions_need_no_archive_beside_them() {
    let desk = desk();
    desk.shell("sqfstar empty").exits(1).says("empty");
    desk.shell("sqfstar -p 'data d 755 0 0' out").succeeds();
    assert_eq!(desk.tree("out")["data"].kind, 'd');
}

#[test]
fn ignore_errors_packs_past_what_cannot_be_read_and_names_it() {
    let desk = desk();
    let pack = "mkdir -p own/closed; echo a > own/open; echo b > own/secret; chmod 0 own/[cs]*
        trap 'chmod -R a+rwX own' EXIT
        backhand mksquashfs own out -ignore-errors -p 'made f 644 0 0 exit 3'";
    let outcome = desk.shell_as_user(pack).exits(2).says("own/closed: Permission denied");
    outcome.says("own/secret: Permission denied").says("made");
    let image = desk.image("out");
    assert_eq!([image.read("open").unwrap(), image.read("secret").unwrap()], [&b"a\n"[..], b""]);
    desk.backhand("mksquashfs tree whole -ignore-errors").succeeds();
    let listed = desk.backhand("mksquashfs - listed -cpiostyle -ignore-errors");
    listed.stdin("tree/gone\ntree/a\n").exits(2).says("tree/gone").says("left out");
    assert_eq!(desk.image("listed").read("tree/a").unwrap(), b"a");
}

#[test]
fn ignore_errors_salvages_an_image_that_is_cut_short() {
    let desk = desk();
    desk.write("tree/large", prose(300_000));
    desk.backhand("mksquashfs tree whole -nopad -no-xattrs").succeeds();
    let whole = desk.read("whole");
    let superblock = *desk.image("whole").superblock();
    for len in [whole.len() - 1, superblock.id_table as usize, superblock.frag_table as usize] {
        desk.write("cut", &whole[..len]);
        desk.backhand("unsquashfs -d refused cut").exits(1).says("cut short");
        let missing = format!("cut short by {} bytes", whole.len() - len);
        desk.backhand(&format!("unsquashfs -ignore-errors -d {len} cut")).exits(2).says(&missing);
        desk.shell(&format!("diff -r tree {len}")).succeeds();
    }
}
