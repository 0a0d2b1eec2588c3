//! Text files as people save them: LF, CRLF or CR, UTF-8 or UTF-16, with or without a byte order mark.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{BackhandError, Result};
use crate::escape::escape_path;

const UTF_8_MARK: &[u8] = "\u{feff}".as_bytes();

/// A text file in memory. Its lines stay bytes, since file names need not be UTF-8.
///
/// Lines end in LF or CRLF, or in CR if the file has no LF at all. UTF-16 is recognised by its byte
/// order mark, or by the NUL in each of its first two characters, which no other text has.
#[derive(Clone, Debug)]
pub struct TextFile {
    name: String,
    bytes: Vec<u8>,
}

/// A line of a [`TextFile`].
#[derive(Clone, Copy, Debug)]
pub struct TextLine<'a> {
    file: &'a str,
    /// Counted from 1.
    pub number: usize,
    /// Without the line's ending.
    pub text: &'a [u8],
}

impl TextLine<'_> {
    /// `FILE, line N`, to put in front of a message.
    pub fn place(&self) -> String {
        format!("{}, line {}", self.file, self.number)
    }
}

impl TextFile {
    /// Reads a file of the host.
    ///
    /// # Errors
    ///
    /// If it cannot be read, and as for [`new`](Self::new).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = escape_path(&path);
        Self::new(&name, std::fs::read(path).located(&name)?)
    }

    /// Takes text that is already in memory; `name` stands for it in errors.
    ///
    /// # Errors
    ///
    /// If it is broken UTF-16, or has a NUL in it.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let file = Self { name: name.to_owned(), bytes: decode(bytes.into()).located(name)? };
        if let Some(line) = file.all_lines().find(|line| line.text.contains(&0)) {
            let fault = BackhandError::invalid("a NUL byte: this is not a text file");
            return Err(fault.located(line.place()));
        }
        Ok(file)
    }

    /// What errors call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text in UTF-8, with its line endings as they were saved.
    #[cfg(feature = "tools")]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Every line, blank ones too.
    pub fn all_lines(&self) -> impl Iterator<Item = TextLine<'_>> {
        let ending = if self.bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        self.bytes.split_inclusive(move |&byte| byte == ending).zip(1..).map(|(text, number)| {
            let end = text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |at| at + 1);
            TextLine { file: &self.name, number, text: &text[..end] }
        })
    }

    /// The lines that say something: not blank, not `#` comments, and without their indentation.
    /// Trailing spaces stay, since a file name may end in one.
    pub fn lines(&self) -> impl Iterator<Item = TextLine<'_>> {
        self.all_lines()
            .map(|line| TextLine { text: line.text.trim_ascii_start(), ..line })
            .filter(|line| !matches!(line.text, [] | [b'#', ..]))
    }

    /// Drops UTF-8's byte order mark from a list whose names may hold any byte, CR and NUL included.
    pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
        bytes.strip_prefix(UTF_8_MARK).unwrap_or(bytes)
    }
}

/// Turns UTF-16 into UTF-8. Any other bytes stay as they are, but for the byte order mark.
fn decode(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let (encoding, mark_len) = match (Encoding::for_bom(&bytes), &bytes[..]) {
        (Some(marked), _) => marked,
        (None, [1..=255, 0, 1..=255, 0, ..]) => (UTF_16LE, 0),
        (None, [0, 1..=255, 0, 1..=255, ..]) => (UTF_16BE, 0),
        (None, _) => return Ok(bytes),
    };
    if encoding == UTF_8 {
        return Ok(TextFile::without_mark(&bytes).to_vec());
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_len..]);
    text.map(Cow::into_owned)
        .map(String::into_bytes)
        .ok_or_else(|| BackhandError::invalid("it starts as UTF-16 but is not: save it as UTF-8"))
}

/// [`BackhandError::located`] for a result.
pub(crate) trait Locate<T> {
    fn located(self, place: impl Display) -> Result<T>;
}

impl<T, E: Into<BackhandError>> Locate<T> for Result<T, E> {
    fn located(self, place: impl Display) -> Result<T> {
        self.map_err(|error| error.into().located(place))
    }
}

#[test]
fn every_way_of_saving_gives_the_same_lines() {
    let text = "\u{feff}été\r\n\r\n # note\r\n  b c";
    let saved = [
        text.as_bytes().to_vec(),
        text.replace("\r\n", "\r").into_bytes(),
        text.replace(['\r', '\u{feff}'], "").into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.encode_utf16().skip(1).flat_map(u16::to_le_bytes).collect(),
    ];
    for bytes in saved {
        let file = TextFile::new("list", bytes).unwrap();
        let lines: Vec<_> = file.lines().map(|line| (line.number, line.text)).collect();
        assert_eq!(lines, [(1, "été".as_bytes()), (4, b"b c")]);
    }
    let binary = TextFile::new("list", b"one\ntw\0".to_vec()).unwrap_err();
    assert!(binary.to_string().starts_with("list, line 2: a NUL byte"));
}
