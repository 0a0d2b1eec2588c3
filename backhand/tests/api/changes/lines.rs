//! The operations that need no file of the host, and excludes.

use backhand::compression::{CompressionOptions, Zstd};

use super::*;

#[test]
fn new_content_keeps_mode_owner_xattrs_and_links() {
    let base =
        made_by("write /a 'one'\nlink /a /b\nchmod 4710 /a\nchown 5:6 /a\nset-xattr user.x y /a");
    for (script, content) in [
        ("write /a two", "two\n"),
        ("write /a ''", "\n"),
        ("append /b two\nappend /a two", "one\ntwo\n"),
        ("sub /* o oo", "oone\n"),
    ] {
        let mut wanted = without_times(&base);
        wanted.values_mut().skip(1).for_each(|entry| entry.payload = content.into());
        assert_same(&without_times(&edited(&base, script)), &wanted);
    }
}

#[test]
fn lines_keep_the_endings_of_their_file() {
    for (before, script, after) in [
        (&b"a\r\nb\r\n"[..], "append /f c", &b"a\r\nb\r\nc\r\n"[..]),
        (b"a\r\nb", "append /f c", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb", "append /f a\nappend /f b", b"a\r\nb"),
        (b"", "append /f a", b"a\n"),
        (b"ab\n", "append /f a", b"ab\na\n"),
        (b"k=1\r\nk=2\nk=3", r"sub /f '^(k)=\d$' '${1}:$$'", b"k:$\r\nk:$\nk:$"),
        (b"a a\n", "sub /f a ''", b" \n"),
        (b"n=caf\xe9\nn=caf\xc3\xa9\n", "sub /f 'f.$' x", b"n=cax\nn=cax\n"),
        (b"a\0b", "sub /f b c", b"a\0c"),
    ] {
        assert_eq!(
            edited(&with_files(&[("f", before)]), script).read("f").unwrap(),
            after,
            "{script}"
        );
    }
}

#[test]
fn programs_are_not_taken_for_text() {
    let base = edited(&with_files(&[("bin", b"a\0"), ("text", b"a\n")]), "symlink bin link");
    let mut editor = Editor::new(&base).unwrap();
    editor.run(&"sub /** a b".parse().unwrap()).unwrap();
    assert!(
        editor
            .warnings()
            .eq(["/bin matches, but is not text; name it without a wildcard to change it"])
    );
    assert_eq!(editor.changes().len(), 1);
    assert!(refusal(&base, "append /link x").contains("/bin: it has NUL bytes"));
    assert!(refusal(&base, "write /link x").contains("unless the link is removed first"));
}

#[test]
fn optional_forgives_only_a_missing_match() {
    let base = made_by("write /f a");
    let zeros = "0".repeat(64);
    let expect_missing = format!("expect /g {zeros}");
    for script in [
        "rm /g",
        "rm /f/g",
        "rm /g*",
        "sub /f b c",
        "sub /g a b",
        "mv /g /h/i",
        "link /g /h/i",
        "chmod u+x /g",
        "chown 1 /g",
        "touch /g",
        "rm-xattr user.x /f",
        &expect_missing,
    ] {
        refusal(&base, script);
        assert_same(&describe(&edited(&base, &format!("optional {script}"))), &describe(&base));
    }
    for script in
        ["write /f/g a", "put /no/such/file /g", "chown me /f", &format!("expect /f {zeros}")]
    {
        refusal(&base, &format!("optional {script}"));
    }
    edited(&base, "expect /f 87428FC522803D31065E7BCE3CF03FE475096631E5E07BBD7A0FDE60C4CF25C7");
}

#[test]
fn owners_come_from_the_image_and_modes_from_symbols() {
    let base = made_by(
        "write /etc/passwd daemon:x:71:72::/:/bin/false\nappend /etc/group daemon:x:73:\n\
         write /d/f a\nlink /d/f /d/g\nchmod 640 /d/f\nchmod 700 /d",
    );
    let header = |script, path| edited(&base, script).metadata(path).unwrap().header();
    for (script, owner) in [
        ("chown daemon /d", (71, 0)),
        ("chown daemon:daemon /d", (71, 73)),
        ("chown daemon: /d", (71, 72)),
        ("chown 5: /d", (5, 0)),
        ("append /etc/passwd new:x:9:9\nchown new:root /d", (9, 0)),
    ] {
        assert_eq!((header(script, "d").uid, header(script, "d").gid), owner, "{script}");
    }
    assert!(refusal(&base, "chown nobody /d").contains("the image's /etc/passwd has no 'nobody'"));
    assert_eq!(header("chmod go+rX /d/**", "d").permissions, 0o755);
    assert_eq!(header("chmod go+rX /d/**", "d/f").permissions, 0o644);
    assert_eq!(header("chmod o=g,g=u /d/*", "d/f").permissions, 0o664);
}

#[test]
fn every_new_entry_gets_its_parents() {
    let image = made_by(
        "write /a/a/f x\nappend /b/b/f x\nsymlink x /c/c/f\nlink /a/a/f /d/d/f\nmknod /e/e/f p\nmv /b/b/f /g/g/",
    );
    for name in ["a", "c", "d", "e", "g"] {
        assert!(image.symlink_metadata(format!("{name}/{name}/f")).is_ok(), "{name}");
        assert_eq!(image.metadata(name).unwrap().header().permissions, 0o755);
    }
}

#[test]
fn the_creation_time_and_the_options_of_the_codec_can_be_set() {
    let image = made_by("write /f a\ncreated 77\ncomp gzip:level=3,window-size=12");
    assert_eq!(image.superblock().mod_time, 77);
    let CompressionOptions::Gzip(gzip) = image.compression_options().unwrap() else { panic!() };
    assert_eq!((gzip.compression_level, gzip.window_size), (3, 12));
    let choice: backhand::text::CompressorChoice = "zstd:19".parse().unwrap();
    let options = choice.for_block_size(4096).unwrap().options();
    assert_eq!(options, CompressionOptions::Zstd(Zstd { compression_level: 19 }));
}

#[test]
fn excluded_entries_are_neither_put_nor_removed() {
    let source = tempfile::tempdir().unwrap();
    for path in [".git/config", "sub/.git", "sub/a.o", "sub/kept", "b.o", "c"] {
        std::fs::create_dir_all(source.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(source.path().join(path), "new").unwrap();
    }
    let base =
        made_by("write /.git/app/.git/old x\nwrite /.git/app/c old\nwrite /.git/app/stale x");
    let paths = |operation: &str| {
        let excludes = "exclude .git\nexclude sub/*.o\nexclude /.git/app/c";
        let image = edited(
            &base,
            &format!("{excludes}\n{operation} {} /.git/app", source.path().display()),
        );
        assert_eq!(text_at(&image, "/.git/app/c"), "old\n");
        let paths = describe(&image).into_keys().skip(3);
        paths
            .map(|it| it.strip_prefix("/.git/app").unwrap().display().to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(paths("put"), ".git .git/old b.o c stale sub sub/kept");
    assert_eq!(paths("sync"), ".git .git/old b.o c sub sub/kept");
}
