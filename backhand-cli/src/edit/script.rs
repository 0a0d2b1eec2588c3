//! Scripts: the operations of the command line, one on each line.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::operation::{OPERATIONS, Operation, Step};
use crate::common::lines::TextFile;
use crate::failure::{Context, Result};

/// Parses a script without touching anything outside it. `name` stands for it in errors.
pub fn parse_bytes(name: &str, bytes: Vec<u8>) -> Result<Vec<Step>> {
    parse(&TextFile::from_bytes(name, bytes)?)
}

pub fn parse(file: &TextFile) -> Result<Vec<Step>> {
    let steps = file.lines().map(|line| {
        let place = line.place();
        Ok(Step { operation: parse_line(line.text).context(&place)?, place })
    });
    steps.collect()
}

fn parse_line(line: &[u8]) -> Result<Operation, String> {
    let words = split(line)?;
    let (first, arguments) = words.split_first().ok_or("expected an operation")?;
    let first = first.to_string_lossy();
    let name = first.strip_prefix("--").unwrap_or(&first);
    let Some(syntax) = OPERATIONS.iter().find(|syntax| syntax.name == name) else {
        let names: Vec<_> = OPERATIONS.iter().map(|syntax| syntax.name).collect();
        return Err(format!("'{first}' is not an operation: choose from {}", names.join(", ")));
    };
    syntax.parse(arguments)
}

/// Splits as a shell does, without expanding anything.
fn split(line: &[u8]) -> Result<Vec<OsString>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut rest = line;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match (quote, byte) {
            (None, b'#') if word.is_none() => break,
            (None, _) if byte.is_ascii_whitespace() => {
                words.extend(word.take().map(OsString::from_vec));
            }
            (None, b'"' | b'\'') => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (Some(open), _) if byte == open => quote = None,
            (None | Some(b'"'), b'\\') => {
                let escaped = unescape(&mut rest, quote.is_some())?;
                word.get_or_insert_default().push(escaped);
            }
            (None, 0xe2) if word.is_none() && matches!(rest, [0x80, 0x98 | 0x9c, ..]) => {
                return Err("a word begins with a typographic quote: use \" or '".into());
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if let Some(open) = quote {
        return Err(format!("a {} is not closed", char::from(open)));
    }
    words.extend(word.map(OsString::from_vec));
    Ok(words)
}

/// Takes what follows a backslash. One that escapes nothing stays, for a glob or in a name.
fn unescape(rest: &mut &[u8], is_quoted: bool) -> Result<u8, String> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let (byte, len) = match **rest {
        [] => return Err("the line ends in a backslash; an operation takes one line".into()),
        [b'x', high, low, ..] if is_quoted => match digit(high).zip(digit(low)) {
            Some((high, low)) => ((high << 4 | low) as u8, 3),
            None => (b'\\', 0),
        },
        [byte @ (b'"' | b'\\'), ..] => (byte, 1),
        [byte @ (b' ' | b'\t' | b'\'' | b'#'), ..] if !is_quoted => (byte, 1),
        _ => (b'\\', 0),
    };
    *rest = &rest[len..];
    Ok(byte)
}

#[test]
fn words_are_split_as_in_a_shell() {
    let words = split(br#"a\ b  'c "d\'"e\"\xe9" "" f#g \* # comment"#).unwrap();
    let words: Vec<_> = words.iter().map(|word| word.as_encoded_bytes()).collect();
    assert_eq!(words, [&b"a b"[..], b"c \"d\\e\"\xe9", b"", b"f#g", b"\\*"]);
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    for (line, cause) in [
        ("rm 'a", "not closed"),
        ("rm a b", "quote a name"),
        ("rm ''", "is empty"),
        ("rm a \\", "backslash"),
        ("rm \u{201c}a\u{201d}", "typographic"),
        ("delete a", "not an operation"),
        ("chmod 888 a", "octal"),
        ("chown me a", "in numbers"),
        ("mknod a c 1", "MAJOR MINOR"),
        ("mknod a c 4096 0", "4095"),
        ("set-xattr system.a b c", "cannot hold"),
        ("block-size 3000", "power of two"),
    ] {
        let script = format!("# first\r\n--mkdir a\r\n{line}\r\n");
        let message = parse_bytes("s", script.into_bytes()).unwrap_err().message;
        assert!(message.starts_with("s, line 3: ") && message.contains(cause), "{message}");
    }
}
