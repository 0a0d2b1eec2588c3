//! Which names of an image a host can hold, and which it takes for the same.

use std::borrow::Cow;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// The host's path for bytes that were typed or listed. Only Unix has paths that are not Unicode.
pub(crate) fn host_path_of(bytes: &[u8]) -> Cow<'_, Path> {
    #[cfg(unix)]
    return crate::model::name::path_of(bytes);
    #[cfg(not(unix))]
    match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) => Cow::Borrowed(Path::new(text)),
        Cow::Owned(text) => Cow::Owned(text.into()),
    }
}

/// Why this host cannot give a file that name, if it cannot.
pub(crate) fn fault_here(name: &[u8]) -> Option<&'static str> {
    if cfg!(windows) {
        fault_anywhere(name)
    } else if cfg!(any(target_vendor = "apple", not(unix))) {
        str::from_utf8(name).is_err().then_some(NOT_UNICODE)
    } else {
        None
    }
}

const NOT_UNICODE: &str = "its name is not UTF-8";
const MAX_HOST_NAME_LEN: usize = 255;

/// Why some host cannot give a file that name. Windows is the strictest.
pub(crate) fn fault_anywhere(name: &[u8]) -> Option<&'static str> {
    let Ok(name) = str::from_utf8(name) else { return Some(NOT_UNICODE) };
    if name.contains(is_forbidden) {
        Some("Windows allows no control character in a name, and none of \\ : * ? \" < > |")
    } else if name.ends_with(['.', ' ']) {
        Some("Windows drops a dot or a space from the end of a name")
    } else if is_device_name(name) {
        Some("Windows keeps this name for a device")
    } else if may_be_short_name(name) {
        Some("Windows may use this name as the short one of another file")
    } else {
        (name.len() > MAX_HOST_NAME_LEN).then_some("its name is longer than 255 bytes")
    }
}

/// `\` would lead into another directory, and `:` to a drive or to a hidden stream of another file.
pub(crate) fn is_forbidden(character: char) -> bool {
    character < ' ' || r#"\:*?"<>|"#.contains(character)
}

/// Any extension may follow: `aux.c` is the device too.
pub(crate) fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ');
    let stem = stem.to_ascii_lowercase();
    let port = stem.strip_suffix(|it: char| it.is_ascii_digit() || "¹²³".contains(it));
    matches!(&stem[..], "con" | "prn" | "aux" | "nul" | "conin$" | "conout$")
        || matches!(port, Some("com" | "lpt"))
}

/// As `PROGRA~1` is for `Program Files`.
fn may_be_short_name(name: &str) -> bool {
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    stem.chars().count() <= 8
        && extension.chars().count() <= 3
        && stem.rsplit_once('~').is_some_and(|(_, number)| is_number(number))
}

/// Equal for twins: names that differ only in case, or in whether an accent is a character of its
/// own. It is borrowed for ASCII in lower case.
pub(crate) fn folded(name: &[u8]) -> Cow<'_, [u8]> {
    if !name.iter().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        return name.into();
    }
    // Windows compares upper case and macOS lower case, and they differ for letters such as `ı`.
    match str::from_utf8(name) {
        Ok(text) if !text.is_ascii() => {
            let caseless =
                String::from_iter(text.nfd()).to_lowercase().to_uppercase().to_lowercase();
            String::from_iter(caseless.nfd()).into_bytes().into()
        }
        _ => name.to_ascii_lowercase().into(),
    }
}

#[test]
fn names_that_windows_would_misread_are_faults() {
    let long = "n".repeat(256);
    for name in ["a:b", "..\\x", "a*", "a\n", "dot.", "space ", "CON", "nul.tar.gz", "aux .c"] {
        assert!(fault_anywhere(name.as_bytes()).is_some(), "{name}");
    }
    for name in ["Com1", "lpt²", "CONOUT$", "PROGRA~1", "a~12.txt", &long] {
        assert!(fault_anywhere(name.as_bytes()).is_some(), "{name}");
    }
    for name in ["console", "com", "com10", ".aux", "a b", "[", "é", "a~", "1.0~1", &long[1..]] {
        assert_eq!(fault_anywhere(name.as_bytes()), None, "{name}");
    }
    assert_eq!(fault_anywhere(b"caf\xe9"), Some(NOT_UNICODE));
}

#[test]
fn names_that_some_filesystem_takes_for_one_are_twins() {
    for (one, other) in
        [("ÉıA", "éia"), ("é", "E\u{301}"), ("ß", "ẞ"), ("한", "\u{1112}\u{1161}\u{11ab}")]
    {
        assert_eq!(folded(one.as_bytes()), folded(other.as_bytes()), "{one}");
    }
    assert_ne!(folded("é".as_bytes()), folded(b"e"));
}
