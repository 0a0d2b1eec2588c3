//! File names in the headers of a patch.

use crate::escape::{Notation, escape, spell};

/// `patch` needs a name with unprintable bytes quoted as a C string, and a tab after one with spaces.
pub(super) fn quote(folder: &str, path: &[u8]) -> String {
    let shown = escape(path);
    if shown.as_bytes() == path {
        return format!("{folder}{shown}{}", if shown.contains(' ') { "\t" } else { "" });
    }
    let is_plain = |character| matches!(character, ' '..='~') && !matches!(character, '"' | '\\');
    format!("\"{folder}{}\"", spell(path, Notation::Octal, is_plain))
}

/// The name that `text` starts with, and what follows it. An unquoted name ends at a tab.
pub(super) fn split_name(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let Some(mut rest) = text.strip_prefix(b"\"") else {
        let (name, rest) = text.split_at(memchr::memchr(b'\t', text).unwrap_or(text.len()));
        return Some((name.to_vec(), rest));
    };
    let mut name = Vec::new();
    loop {
        let (byte, len) = match *rest {
            [b'"', ..] => return Some((name, &rest[1..])),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', letter, ..] => {
                (b"\x07\x08\t\n\x0b\x0c\r\"\\"[memchr::memchr(letter, b"abtnvfr\"\\")?], 2)
            }
            [byte, ..] => (byte, 1),
            [] => return None,
        };
        name.push(byte);
        rest = &rest[len..];
    }
}

/// Drops the first directory, such as `a/`, as `patch -p1` does.
pub(super) fn without_first_directory(name: &[u8]) -> Option<&[u8]> {
    Some(&name[memchr::memchr(b'/', name)? + 1..])
}

/// The one file that `a/NAME b/NAME` speaks of. Git does not quote spaces, so the two names are
/// told apart by being equal.
pub(super) fn repeated_name(text: &[u8]) -> Option<Vec<u8>> {
    if text.starts_with(b"\"") {
        return Some(split_name(text)?.0);
    }
    memchr::memchr_iter(b' ', text).find_map(|at| {
        let first = without_first_directory(&text[..at])?;
        (first == without_first_directory(&text[at + 1..])?).then(|| text[..at].to_vec())
    })
}

#[test]
fn odd_names_are_quoted_as_git_does_and_read_back() {
    assert_eq!(quote("a", "/é b".as_bytes()), "a/é b\t");
    assert_eq!(quote("b", b"/\"\n\xe9"), r#""b/\042\012\351""#);
    let read = split_name(br#""b/\"\n\351\\" 1970"#);
    assert_eq!(read, Some((b"b/\"\n\xe9\\".to_vec(), &b" 1970"[..])));
    assert_eq!(split_name(b"\"b/open"), None);
    assert_eq!(repeated_name(b"a/x b/y b/x b/y").unwrap(), b"a/x b/y");
}
