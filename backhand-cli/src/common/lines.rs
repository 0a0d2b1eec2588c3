//! Text files as people save them: LF, CRLF or CR, UTF-8 or UTF-16, with or without a BOM.

use std::io::Read;
use std::path::Path;

use backhand::text::escape_path;

use crate::failure::{Context, Result};

/// A text file in memory. Its lines stay bytes, since file names need not be UTF-8.
pub struct TextFile {
    name: String,
    bytes: Vec<u8>,
}

/// A line without its ending.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    file: &'a str,
    /// Counted from 1.
    pub number: usize,
    pub text: &'a [u8],
}

impl Line<'_> {
    /// `FILE, line N`, for [`Context::context`].
    pub fn place(&self) -> String {
        format!("{}, line {}", self.file, self.number)
    }
}

impl TextFile {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).context("standard input")?;
            return Self::from_bytes("standard input", bytes);
        }
        let name = escape_path(path);
        Self::from_bytes(&name, std::fs::read(path).context(&name)?)
    }

    /// Takes text that is already in memory; `name` stands for it in errors.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let bytes = match bytes.as_slice() {
            [0xef, 0xbb, 0xbf, rest @ ..] => rest.to_vec(),
            [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes).context(name)?,
            [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes).context(name)?,
            [1..=255, 0, 1..=255, 0, ..] => from_utf16(&bytes, u16::from_le_bytes).context(name)?,
            [0, 1..=255, 0, 1..=255, ..] => from_utf16(&bytes, u16::from_be_bytes).context(name)?,
            _ => bytes,
        };
        let file = Self { name: name.to_owned(), bytes };
        if let Some(line) = file.all_lines().find(|line| line.text.contains(&0)) {
            return Err("a NUL byte: this is not a text file").context(line.place());
        }
        Ok(file)
    }

    /// Every line, blank ones too.
    pub fn all_lines(&self) -> impl Iterator<Item = Line<'_>> {
        let ending = if self.bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        self.bytes.split_inclusive(move |&byte| byte == ending).zip(1..).map(|(text, number)| {
            let end = text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |at| at + 1);
            Line { file: &self.name, number, text: &text[..end] }
        })
    }

    /// The lines that say something: not blank, not `#` comments, and without their indentation.
    /// Trailing spaces stay, since a file name may end in one.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.all_lines()
            .map(|line| Line { text: line.text.trim_ascii_start(), ..line })
            .filter(|line| !matches!(line.text, [] | [b'#', ..]))
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Vec<u8>, &'static str> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>() {
        Ok(text) if odd_byte.is_empty() => Ok(text.into_bytes()),
        _ => Err("it starts as UTF-16 but is not: save it as UTF-8"),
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
        let file = TextFile::from_bytes("list", bytes).unwrap();
        let lines: Vec<_> = file.lines().map(|line| (line.number, line.text)).collect();
        assert_eq!(lines, [(1, "été".as_bytes()), (4, b"b c")]);
    }
    let binary = TextFile::from_bytes("list", b"one\ntw\0".to_vec()).err().unwrap();
    assert!(binary.message.starts_with("list, line 2: a NUL byte"));
}
