//! The two tables of a safeloader file, which are lines of `KEYWORD NAME base 0x… size 0x…`.

use std::ops::Range;

use crate::container::padding::ERASED;

pub(super) struct SafeloaderRow {
    pub name: String,
    pub base: HexField,
    pub size: HexField,
}

/// A number of at most 32 bits, and where its digits stand in the table.
pub(super) struct HexField {
    pub value: u64,
    digits: Range<usize>,
}

/// The makers' tools pad to this many digits.
const USUAL_DIGITS: usize = 5;

impl SafeloaderRow {
    pub fn range(&self) -> Range<u64> {
        self.base.value..self.base.value + self.size.value
    }
}

/// The rows of `table`, unless a line that begins with `keyword` is malformed.
pub(super) fn rows(table: &[u8], keyword: &str) -> Option<Vec<SafeloaderRow>> {
    let mut next = 0;
    let mut words = text(table)
        .split(u8::is_ascii_whitespace)
        .map(|word| {
            let start = next;
            next += word.len() + 1;
            (start, word)
        })
        .filter(|(_, word)| !word.is_empty());
    let mut rows = Vec::new();
    while words.any(|(_, word)| word == keyword.as_bytes()) {
        let name = String::from_utf8_lossy(words.next()?.1).into_owned();
        let mut field = |label: &[u8]| {
            words.next().filter(|(_, word)| *word == label)?;
            let (start, word) = words.next()?;
            let digits = str::from_utf8(word).ok()?.strip_prefix("0x")?;
            let value = u32::from_str_radix(digits, 16).ok()?.into();
            Some(HexField { value, digits: start + "0x".len()..start + word.len() })
        };
        rows.push(SafeloaderRow { name, base: field(b"base")?, size: field(b"size")? });
    }
    Some(rows)
}

/// `table` with new values in some fields, which come in its order; `None` if they do not fit.
pub(super) fn rewritten(table: &[u8], changes: &[(&HexField, u64)]) -> Option<Vec<u8>> {
    let mut new = table.to_vec();
    let mut text_len = text(table).len();
    for (field, value) in changes.iter().rev().filter(|(field, value)| field.value != *value) {
        let is_padded = table[field.digits.start] == b'0';
        let width = if is_padded { field.digits.len() } else { USUAL_DIGITS };
        let digits = format!("{value:0width$x}");
        text_len = text_len + digits.len() - field.digits.len();
        new.splice(field.digits.clone(), digits.bytes());
    }
    new.resize(table.len(), table.last().copied().filter(|it| *it == 0).unwrap_or(ERASED));
    // The byte that ends the text has to fit too.
    (text_len < table.len() || new == table).then_some(new)
}

fn text(table: &[u8]) -> &[u8] {
    table.split(|byte| [0, ERASED].contains(byte)).next().unwrap_or_default()
}
