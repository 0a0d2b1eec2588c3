//! An edit does no more than was asked, and says what else follows from it.

use crate::support::*;

#[test]
fn the_summary_names_the_other_links_of_a_changed_inode() {
    let desk = Desk::with(asset("gzip.sqfs"));
    for command in [
        "replace in new /data/hard out",
        "edit in -o out --chmod 600 /data/hard",
        "edit in -o out --chown 5:5 /data/hard",
        "edit in -o out --set-xattr user.a b /data/hard",
    ] {
        let summary = desk.backhand(command).succeeds().text();
        let line = summary.lines().find(|line| line.contains("/data/blocks"));
        assert!(line.is_some_and(|it| it.contains("a hard link to /data/hard")), "{summary}");
    }
    assert!(!desk.backhand("edit in -o out --rm /data/hard").succeeds().text().contains("/blocks"));
}

#[test]
fn a_new_codec_or_dialect_comes_with_a_warning_even_when_quiet() {
    let desk = Desk::with(asset("firmware.bin"));
    desk.shell("backhand unpack in work; sed -i 's/^compressor xz/compressor lzo/' work/manifest")
        .succeeds();
    for (command, change) in [
        ("edit in -o out --comp gzip", "compressor changes from xz to gzip"),
        ("add in /x out --dir --kind avm_be_v4_0", "dialect changes from le_v4_0 to avm_be_v4_0"),
        ("pack work out", "compressor changes from xz to lzo"),
    ] {
        desk.backhand(command)
            .words("--quiet --bare")
            .succeeds()
            .says(change)
            .says("kernel may lack");
    }
    let same = desk.backhand("edit in -o out --comp xz --kind le_v4_0 --bare").succeeds();
    assert_eq!(same.stderr, "");
}

#[test]
fn a_new_block_size_keeps_the_options_of_the_codec() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.shell(
        "mksquashfs new xz -comp xz -Xdict-size 16K -Xbcj x86
        mksquashfs new gzip -Xcompression-level 3; mksquashfs new lz4 -comp lz4 -Xhc",
    )
    .succeeds();
    let options = |name: &str| {
        let info = desk.backhand("info --json").arg(name).succeeds().stdout;
        let flags =
            &serde_json::from_slice::<serde_json::Value>(&info).unwrap()["mksquashfs_flags"];
        let words = flags.as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_owned());
        let words: Vec<_> = words.collect();
        let pairs = words.windows(2).filter(|it| it[0].starts_with("-X"));
        pairs.map(|it| it.join(" ")).collect::<Vec<_>>()
    };
    for name in ["xz", "gzip", "lz4"] {
        desk.backhand("edit -o out --block-size 64K").arg(name).succeeds();
        assert!(!options(name).is_empty(), "{name}");
        assert_eq!(options("out"), options(name));
    }
}

#[test]
fn a_sync_keeps_names_linked_that_are_linked_on_both_sides() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let script = "mkdir old tree; echo old > old/a; ln old/a old/b; echo new > old/c
        echo new > tree/a; ln tree/a tree/b; ln tree/a tree/c
        mksquashfs old in -noappend -all-root -p 'c m 644 7 7' -pseudo-override
        backhand edit in -o out --sync tree /";
    desk.shell(script).succeeds();
    assert_eq!(desk.tree("out")["b"].hard_link_to.as_deref(), Some("a"));
}

#[test]
fn no_advice_leads_to_a_loss() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.backhand("to-tar in rootfs.tar").succeeds();
    desk.shell("cat in in > two; head -c 2M /dev/zero | cat - new > dump").succeeds();
    for (command, advice, harm) in [
        ("sqfstar rootfs.tar new.sqfs", "standard input", "-force"),
        ("mksquashfs in rootfs.tar", "cannot append", "-noappend"),
        ("mksquashfs in new", "cannot append", "-noappend"),
        ("mksquashfs new dump", "cannot append", "-noappend"),
        ("sqfstar two", "it exists", "-force"),
        ("sqfstar in new.sqfs", "it exists", "-force"),
        ("edit in -o out --put new /etc", "ends in /", "remove"),
        ("edit in -o out --put new /links/relative", "link is removed", "name the file"),
        ("replace in new /links/relative out", "symbolic link", "name the file"),
    ] {
        let said = desk.backhand(command).exits(1).says(advice).stderr;
        assert!(!said.contains(harm), "{said}");
    }
    desk.backhand("sqfstar in").exits(1).says("-force replaces it");
}

#[test]
fn an_edit_writes_nothing_that_the_default_limits_refuse() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let depth = backhand::Limits::default().max_depth as usize;
    let edit = |depth: usize| desk.backhand("edit in -o out --mkdir").arg("/d".repeat(depth));
    edit(depth + 1).exits(1).says("max-depth");
    assert!(!desk.at("out").exists());
    edit(depth).succeeds();
    desk.backhand("verify out").succeeds();
    edit(depth + 1).arg("--no-limits").succeeds();
}
