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
        (
            "chown 1 /doc/one\nset-xattr user.a 1 /doc/one",
            "rm /doc/one\nsymlink two /doc/one",
            "/doc/one",
        ),
    ] {
        assert_eq!(conflicts(rebased(&release(), ours, vendor)).join(" "), paths, "{ours}");
    }
}

#[test]
fn deleting_the_lines_that_a_conflict_names_keeps_the_vendors_state() {
    for (ours, vendor) in [
        ("write /n 1\nset-xattr user.a 1 /n\nlink /n /z", "write /n 2"),
        ("rm /doc/one\nrm /doc/two\nrm /doc", "write /doc/one 2\nrm /doc/two"),
        ("write /new/a/b 1\nwrite /new/c 1", "write /new 2"),
    ] {
        let changes = saved(&release(), &edited(&release(), ours));
        let next = edited(&release(), vendor);
        let message = applied(&next, changes.path()).unwrap_err().to_string();
        let (_, named) = message.split_once("Delete lines ").unwrap();
        let is_named = |number: usize| {
            named.split(" of ").next().unwrap().split(", ").any(|part| {
                let (first, last) = part.split_once(" to ").unwrap_or((part, part));
                (first.parse().unwrap()..=last.parse().unwrap()).contains(&number)
            })
        };
        let script = changes.path().join("changes.edits");
        let text = std::fs::read_to_string(&script).unwrap();
        let kept = (1..).zip(text.split_inclusive('\n')).filter(|(number, _)| !is_named(*number));
        std::fs::write(script, kept.map(|(_, line)| line).collect::<String>()).unwrap();
        assert_same(&describe(&applied(&next, changes.path()).unwrap()), &describe(&next));
    }
}

#[test]
fn what_the_vendor_may_have_moved_or_linked_gets_a_warning() {
    let changes = saved(&release(), &edited(&release(), "rm /bin/sh\nchmod 700 /doc/one"));
    let mut editor =
        Editor::new(&edited(&release(), "mv /bin/sh /sh\nlink /doc/one /more")).unwrap();
    editor.apply_changes(&ChangeSet::open(&changes).unwrap()).unwrap();
    let warnings: Vec<_> = editor.warnings().collect();
    assert!(
        matches!(warnings[..], [a, b] if a.starts_with("/bin/sh is not there") && b.starts_with("/more changes too")),
        "{warnings:?}"
    );
}

/// Each word is a line, in which `_` is a tab.
fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let image = |words: &str| {
        with_files(&[("f", (words.replace(' ', "\n").replace('_', "\t") + "\n").as_bytes())])
    };
    match applied(&image(theirs), saved(&image(base), &image(ours)).path()) {
        Ok(result) => Some(text_at(&result, "f").trim_end().replace('\n', " ").replace('\t', "_")),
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

#[test]
fn sections_come_and_go_as_wholes() {
    for section in
        ["rule _NAME _a _b _c _d _VALUE", "rule _NAME _a _b _c _d _VALUE ", "[NAME] a b c d VALUE"]
    {
        let text = |sections: &[(&str, &str)]| {
            let parts = sections
                .iter()
                .map(|(name, value)| section.replace("NAME", name).replace("VALUE", value));
            parts.collect::<Vec<_>>().join(" ") + " [end]"
        };
        let base = text(&[("one", "open"), ("two", "open"), ("three", "open")]);
        let ours = text(&[("one", "open"), ("two", "shut"), ("three", "open")]);
        for names in
            ["one two new three", "one new two three", "two three", "one two", "one two three new"]
        {
            let with = |value| {
                text(
                    &names
                        .split(' ')
                        .map(|it| (it, if it == "two" { value } else { "open" }))
                        .collect::<Vec<_>>(),
                )
            };
            let result = merged(&base, &ours, &with("open"));
            assert_eq!(result, Some(with("shut")), "{names}");
        }
        assert_eq!(merged(&base, &ours, &text(&[("one", "open"), ("three", "open")])), None);
        let changed = text(&[("one", "open"), ("two", "ajar"), ("new", "open"), ("three", "open")]);
        assert_eq!(merged(&base, &ours, &changed), None, "{section}");
    }
    assert_eq!(merged("a _x b", "a _x _ours b", "a new b"), None);
    assert_eq!(merged("a _x _y", "a _x _y _ours", "renamed _x _y").unwrap(), "renamed _x _y _ours");
    assert_eq!(merged("a o b c d", "a o o b c d", "a o o b c D").unwrap(), "a o o b c D");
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
