//! The operation `patch`. The outside tests compare it with `git apply`.

use super::*;

fn patched(
    base: &Image<'static>,
    patch: impl AsRef<[u8]>,
) -> Result<Image<'static>, BackhandError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, patch).unwrap();
    try_edit(base, &format!("patch {}", file.path().display()))
}

const HUNK: &str = "--- a/f\n+++ b/f\n@@ -1,4 +1,4 @@\n one\n-two\n+2\n\n four\n";

#[test]
fn a_patch_works_however_it_was_saved() {
    let crlf = HUNK.replace('\n', "\r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let unix = with_files(&[("f", b"moved\none\ntwo\n\nfour\n")]);
    let windows = with_files(&[("f", b"one\r\ntwo\r\n\r\nfour\r\n")]);
    for patch in [HUNK.as_bytes(), HUNK.trim_end().as_bytes(), format!("\u{feff}{HUNK}").as_bytes()]
    {
        assert_eq!(text_at(&patched(&unix, patch).unwrap(), "f"), "moved\none\n2\n\nfour\n");
        assert!(patched(&windows, patch).unwrap_err().to_string().contains("line endings"));
    }
    for patch in [crlf.as_bytes(), &utf16] {
        assert_eq!(text_at(&patched(&unix, patch).unwrap(), "f"), "moved\none\n2\n\nfour\n");
        assert_eq!(text_at(&patched(&windows, patch).unwrap(), "f"), "one\r\n2\r\n\r\nfour\r\n");
    }
    let exact = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n one\r\n-two\r\n+2\n \r\n";
    assert_eq!(text_at(&patched(&windows, exact).unwrap(), "f"), "one\r\n2\n\r\nfour\r\n");
}

#[test]
fn what_would_be_lost_is_refused_with_its_line() {
    let base = with_files(&[("f", b"one\ntwo\n\nfour\n")]);
    for (patch, cause) in [
        (String::new(), "no unified diff"),
        (format!("{HUNK}+five\n"), "line 9: the hunk of line 3 has more lines"),
        (HUNK.replace(" four\n", ""), "fewer lines"),
        (HUNK.replace("one", "one "), "end in other spaces"),
        (HUNK.replace("/f", "/../f"), "cannot be the path"),
        (HUNK.replace("a/", "").replace("b/", ""), "-p1"),
        (HUNK.replace("-1,4", "-x"), "line 3: expected a hunk header"),
        (HUNK.replace("-1,4", &format!("-1,{}", usize::MAX)), "fewer lines"),
        (format!("{HUNK}Binary files a/x and b/x differ\n"), "only text"),
        ("diff --git a/g b/g\nnew file mode 100644\nindex 0000000..1234567\n".into(), "breaks off"),
        ("diff --git a/g b/g\nnew file mode 160000\n".into(), "not the mode"),
        (HUNK.replace("+2", "+two").replace('\n', "\r\n"), "only line endings"),
    ] {
        let message = patched(&base, &patch).unwrap_err().to_string();
        assert!(message.contains(cause), "{patch}: {message}");
    }
}

#[test]
fn every_file_that_does_not_fit_is_listed() {
    let base = with_files(&[
        ("f", b"one\nTWO\n\nfour\n"),
        ("end", b"a\nb\n"),
        ("taken", b"x\n"),
        ("long", b"x\ny\n"),
    ]);
    let patch = [
        HUNK,
        &HUNK.replace("/f", "/missing"),
        "--- a/end\n+++ b/end\n@@ -1 +1,2 @@\n a\n+b\n",
        "--- /dev/null\n+++ b/taken\n@@ -0,0 +1 @@\n+new\n",
        "--- a/long\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n",
    ];
    assert_eq!(
        conflicts(patched(&base, patch.concat())),
        ["/end", "/f", "/long", "/missing", "/taken"]
    );
}

#[test]
fn renames_and_modes_keep_what_git_does_not_know() {
    let attributes = "link /f /other\nchmod 4640 /f\nchown 5:6 /f\nset-xattr user.x y /f";
    let base = made_by(&format!("write /f one\n{attributes}"));
    let patch = "diff --git a/f \"b/new dir/\\303\\251\"\nold mode 100644\nnew mode 100755\nsimilarity index 9%\n\
        rename from f\nrename to \"new dir/\\303\\251\"\n--- a/f\n+++ \"b/new dir/\\303\\251\"\n\
        @@ -1 +1 @@\n-one\n+two\n";
    let wanted = edited(&base, "write /f two\nchmod 4750 /f\nmv /f '/new dir/é'");
    assert_same(&without_times(&patched(&base, patch).unwrap()), &without_times(&wanted));
}

#[test]
fn diff_marks_missing_files_by_their_date_or_in_words() {
    let base = with_files(&[("gone", b"x\n"), ("emptied", b"x\n")]);
    let [epoch, now] =
        ["1969-12-31 19:00:00.000000000 -0500", "2020-01-01 00:00:00.000000000 +0000"];
    let patch = format!(
        "--- a/gone\t{now}\n+++ b/gone\t{epoch}\n@@ -1 +0,0 @@\n-x\n\
         --- a/emptied\t{now}\n+++ b/emptied\t{now}\n@@ -1 +0,0 @@\n-x\nOnly in b: more\n\
         --- a/new\t{epoch}\n+++ b/new\t{now}\n@@ -0,0 +1 @@\n+y\n\\ No newline at end of file\n"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, patch).unwrap();
    let mut editor = Editor::new(&base).unwrap();
    editor.apply(&backhand::edit::Operation::Patch { file: file.path().into() }).unwrap();
    assert!(editor.warnings().any(|it| it.contains("'Only in b: more' is not applied")));
    let wanted = with_files(&[("new", b"y"), ("emptied", b"")]);
    assert_same(&without_times(&image_of(editor.writer_mut())), &without_times(&wanted));
}
