//! A change set on the vendor's next release.

use proptest::prelude::*;

use super::*;

/// What our script makes of `base`, carried over to what the vendor's makes of it.
fn rebased(
    base: &Image<'static>,
    ours: &str,
    vendor: &str,
) -> Result<Image<'static>, BackhandError> {
    applied(&edited(base, vendor), saved(base, &edited(base, ours)).path())
}

fn release() -> Image<'static> {
    edited(
        &with_files(&[
            ("bin/tool", b"\0v1"),
            ("etc/conf", b"a\nb\nc\n"),
            ("doc/one", b"1\n"),
            ("doc/two", b"2\n"),
        ]),
        "symlink tool /bin/sh\nlink /bin/tool /bin/alias\nmknod /dev/null c 1 3",
    )
}

#[test]
fn changes_that_do_not_meet_are_both_kept() {
    for (ours, vendor) in [
        ("sub /etc/conf a A", "sub /etc/conf b B\nchmod 600 /etc/conf"),
        ("sub /bin/tool v1 ours", "chown 7 /bin/tool"),
        (
            "chmod 700 /bin/tool\nset-xattr user.a b /bin/tool",
            "sub /bin/tool v1 v2\nset-xattr user.c d /bin/tool",
        ),
        ("write /opt/ours 1", "write /opt/theirs 2"),
        ("optional rm /doc", "rm /doc/one"),
        ("optional rm /doc/one", "rm /doc"),
        ("write /new x\nchmod 600 /etc/conf", "write /new x\nchmod 600 /etc/conf"),
        ("optional sub /etc/conf a A\nappend /etc/conf d", "sub /etc/conf a A"),
    ] {
        let base = release();
        let wanted = edited(&edited(&base, vendor), ours);
        assert_same(
            &without_times(&rebased(&base, ours, vendor).unwrap()),
            &without_times(&wanted),
        );
    }
}

#[test]
fn each_clash_is_one_conflict() {
    for (ours, vendor, paths) in [
        ("sub /etc/conf b ours", "sub /etc/conf b theirs", "/etc/conf"),
        ("sub /etc/conf b ours\nchmod 600 /etc/conf", "rm /etc/conf", "/etc/conf"),
        ("sub /etc/conf b ours", "mv /etc/conf /conf\nsymlink /conf /etc/conf", "/etc/conf"),
        ("append /etc/conf ours", "append /etc/conf theirs", "/etc/conf"),
        ("sub /bin/tool v1 ours", "sub /bin/tool v1 v2", "/bin/alias"),
        ("sub /bin/tool v1 ours", "rm /bin/tool\nwrite /bin/tool v2", "/bin/tool"),
        ("rm /doc", "write /doc/one 3", "/doc/one"),
        ("rm /doc", "write /doc/three 3", "/doc"),
        ("rm /doc/one", "mv /doc /usr/doc\nsymlink usr/doc /doc", "/doc/one"),
        ("write /new/a/b x", "write /new x", "/new"),
        ("write /doc/three x", "rm /doc", "/doc/three"),
        ("rm /bin/sh\nsymlink ours /bin/sh", "rm /bin/sh\nsymlink theirs /bin/sh", "/bin/sh"),
        ("chown 1 /dev/null\nchmod 1 /etc", "chown 2 /dev/null\nchmod 2 /etc", "/dev/null /etc"),
        ("set-xattr user.a 1 /", "set-xattr user.a 2 /", "/"),
    ] {
        assert_eq!(conflicts(rebased(&release(), ours, vendor)).join(" "), paths, "{ours}");
    }
}

/// Each word is a line.
fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let image = |words: &str| with_files(&[("f", (words.replace(' ', "\n") + "\n").as_bytes())]);
    match applied(&image(theirs), saved(&image(base), &image(ours)).path()) {
        Ok(result) => Some(text_at(&result, "f").trim_end().replace('\n', " ")),
        Err(error) => conflicts(Err(error)).is_empty().then(String::new),
    }
}

#[test]
fn a_line_never_lands_in_another_section() {
    let base = "lan x y z on u v w wan x y z on u v w";
    let ours = "lan x y z on u v w wan x y z off u v w";
    for (theirs, wanted) in [
        ("lan x y z on u v w wan x y z auto u v w", None),
        ("lan x y z on u v w", None),
        (
            "1 2 3 4 5 6 7 8 lan x y z on u v w wan x y z on u v w",
            Some("1 2 3 4 5 6 7 8 lan x y z on u v w wan x y z off u v w"),
        ),
        ("lan x y z on u v w wan x y Z on U v w", Some("lan x y z on u v w wan x y Z off U v w")),
    ] {
        assert_eq!(merged(base, ours, theirs).as_deref(), wanted, "{theirs}");
    }
    assert_eq!(merged("a 1 b 2 c 3", "a 1 b 2 ours c 3", "a 1 c 3"), None);
    assert_eq!(merged("a 1 b 2 c 3", "a 1 c 3", "a 1 b 2 theirs c 3"), None);
    assert_eq!(merged("a b c", "a b ours c", "top a b c end").unwrap(), "top a b ours c end");
    assert_eq!(merged("a b c", "a b c ours", "a B c").unwrap(), "a B c ours");
}

proptest! {
    /// Each line is kept, removed, replaced or followed by a new one, by us or by the vendor.
    #[test]
    fn edits_with_a_line_between_them_always_merge(edits in prop::collection::vec((0..4, any::<bool>()), 1..15)) {
        let text = |is_made: &dyn Fn(bool) -> bool| {
            let parts = edits.iter().enumerate().map(|(at, (edit, is_ours))| match edit {
                1 if is_made(*is_ours) => format!("kept{at}"),
                2 if is_made(*is_ours) => format!("new{at} kept{at}"),
                3 if is_made(*is_ours) => format!("old{at} new{at} kept{at}"),
                _ => format!("old{at} kept{at}"),
            });
            parts.collect::<Vec<_>>().join(" ")
        };
        prop_assert_eq!(merged(&text(&|_| false), &text(&|ours| ours), &text(&|ours| !ours)), Some(text(&|_| true)));
    }
}
