//! The directory of a change set: its format, and what may happen to it between saving and applying.

use std::fs;

use super::*;

fn old() -> Image<'static> {
    edited(
        &with_files(&[
            ("bin/tool", b"\0v1"),
            ("etc/conf", b"a\nb\nc\n"),
            ("etc/dos", b"a\r\nb\r\n"),
            ("doc/one", b"1\n"),
        ]),
        "link /bin/tool /bin/alias\nsymlink tool /bin/sh\nset-xattr user.a b /etc",
    )
}

fn new() -> Image<'static> {
    edited(
        &old(),
        "rm /doc\nrm /bin/alias\nwrite /bin/alias text\nsub /bin/tool v1 v2\nlink /bin/tool /bin/more\n\
         rm /bin/sh\nsymlink alias /bin/sh\nsub /etc/conf b B\nappend /etc/dos c\nchmod 600 /etc/conf\n\
         chown 1:2 /etc\nrm-xattr user.a /etc\nmknod /dev/null c 1 3\nwrite '/etc/my motd' hello\n\
         set-xattr security.capability cap_net_raw=ep /bin/tool\nset-xattr user.a 0xff00 /bin/tool",
    )
}

fn change_file(directory: &Path, name: &str, change: impl Fn(String) -> String) {
    fs::write(directory.join(name), change(fs::read_to_string(directory.join(name)).unwrap()))
        .unwrap();
}

#[test]
fn version_1_keeps_its_meaning() {
    let result = applied(&old(), &asset("change-set-1")).unwrap();
    assert_same(&without_times(&result), &without_times(&new()));
    let message = conflicts(applied(&edited(&old(), "sub /etc/conf b X"), &asset("change-set-1")));
    assert_eq!(message, ["/etc/conf"]);
    let next = applied(&edited(&old(), "sub /etc/conf c C"), &asset("change-set-1")).unwrap();
    assert_eq!(text_at(&next, "/etc/conf"), "a\nB\nC\n");
}

#[test]
fn converted_line_endings_do_no_harm_or_are_named() {
    for (name, cause) in [
        ("changes.edits", None),
        ("patches/etc/conf.patch", None),
        ("patches/etc/dos.patch", Some("line endings have been converted")),
        ("files/etc/my_motd", Some("not the file that was saved")),
    ] {
        let changes = saved(&old(), &new());
        change_file(changes.path(), name, |text| text.replace("\r\n", "\n").replace('\n', "\r\n"));
        match (applied(&old(), changes.path()), cause) {
            (Ok(result), None) => assert_same(&without_times(&result), &without_times(&new())),
            (Err(error), Some(cause)) => assert!(error.to_string().contains(cause), "{error}"),
            (outcome, _) => panic!("{name}: {outcome:?}"),
        }
    }
}

#[test]
fn a_patch_that_is_cut_short_is_refused() {
    let changes = saved(&old(), &new());
    change_file(changes.path(), "patches/etc/conf.patch", |text| {
        text.split("\n\n").next().unwrap().into()
    });
    assert!(applied(&old(), changes.path()).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn no_path_leaves_the_directory() {
    let outside = tempfile::NamedTempFile::new().unwrap();
    let absolute = outside.path().display().to_string();
    let relative = format!("../{}", outside.path().file_name().unwrap().display());
    for name in [&absolute, &relative, "link"] {
        for line in [
            "put @ /x",
            "sync @ /x",
            "optional patch @",
            "put-tar @ /",
            "layer @",
            "add /x 644 0:0 file @",
            "merge /etc/conf @",
        ] {
            let changes = saved(&old(), &old());
            std::os::unix::fs::symlink(&outside, changes.path().join("link")).unwrap();
            change_file(changes.path(), "changes.edits", |text| text + &line.replace('@', name));
            let message = applied(&old(), changes.path()).unwrap_err().to_string();
            assert!(
                message.contains("line 2") && message.contains("outside the change set"),
                "{message}"
            );
        }
    }
}

#[test]
fn operations_and_files_can_be_added_by_hand() {
    let changes = saved(&old(), &old());
    fs::write(changes.path().join("mine"), "mine").unwrap();
    change_file(changes.path(), "changes.edits", |text| {
        text + "put mine /a\nadd /b 600 1:1 file mine\nrm /doc/*\nsub /etc/conf c C"
    });
    let result = applied(&old(), changes.path()).unwrap();
    assert_eq!([text_at(&result, "a"), text_at(&result, "b")], ["mine", "mine"]);
    let next = edited(&old(), "rm /doc\nsub /etc/conf c d");
    assert_eq!(conflicts(applied(&next, changes.path())), ["/doc/*", "/etc/conf"]);
}

#[test]
fn a_script_that_cannot_be_read_says_why() {
    for (script, cause) in [
        ("backhand-changes 2\n", "version 2"),
        ("rm /doc\n", "must start with"),
        ("backhand-changes 1\nmode /etc dir 755 700", "line 2: expected '->'"),
        ("backhand-changes 1\nmode /etc/../x dir 755 -> 700", "without '..'"),
        ("backhand-changes 1\nreplace /etc dir -> fifo", "keeps the type"),
        ("backhand-changes 1\n<<<<<<< HEAD", "conflict marker"),
        ("backhand-changes 1\nchanges .", "cannot apply another"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("changes.edits"), script).unwrap();
        let message = applied(&old(), directory.path()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn saving_touches_nothing_unless_it_succeeds() {
    let changes = saved(&old(), &new());
    assert!(ChangeSet::save(&new(), &old(), &changes, &DiffOptions::new()).is_err());
    applied(&old(), changes.path()).unwrap();

    let mut limits = backhand::Limits::default();
    limits.max_output_bytes = Some(100);
    let large = backhand::OpenOptions::new().limits(limits).open(asset("gzip.sqfs")).unwrap();
    let error = ChangeSet::save(&old(), &large, changes.path().join("a/b"), &DiffOptions::new());
    assert!(error.unwrap_err().to_string().contains("max-output"));
    assert!(!changes.path().join("a").exists());
}
