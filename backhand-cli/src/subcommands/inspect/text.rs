//! What the readable reports share.

use std::io;

use backhand::text::escape;
use backhand::{Device, Xattr};
use jiff::Timestamp;

/// As in `1 entry` and `2 entries`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// As in `2023-11-14T22:13:20Z`.
pub fn time(seconds: u32) -> String {
    Timestamp::from_second(seconds.into()).unwrap_or_default().to_string()
}

pub fn device(device: Device) -> String {
    format!("{},{}", device.major(), device.minor())
}

/// Capabilities by name, text in quotes, and anything else in hexadecimal.
pub fn xattr_value(xattr: &Xattr) -> String {
    // SELinux ends its labels with a NUL.
    let body = xattr.value.strip_suffix(b"\0").filter(|it| !it.is_empty()).unwrap_or(&xattr.value);
    let is_binary = |character: char| character.is_control() && !character.is_whitespace();
    let is_text = str::from_utf8(body).is_ok_and(|text| !text.contains(is_binary));
    match xattr.capabilities() {
        Some(capabilities) => capabilities,
        None if is_text => format!("\"{}\"", escape(&xattr.value)),
        None => format!("0x{}", hex::encode(&xattr.value)),
    }
}

/// Writes rows in columns. `alignment` has a `<` or a `>` for each column but the last.
pub fn table(out: &mut impl io::Write, alignment: &str, rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..alignment.len()).filter_map(width).collect();
    for row in rows {
        for ((cell, width), side) in row.iter().zip(&widths).zip(alignment.chars()) {
            match side {
                '>' => write!(out, "{cell:>width$}  ")?,
                _ => write!(out, "{cell:width$}  ")?,
            }
        }
        writeln!(out, "{}", row[alignment.len()])?;
    }
    out.flush()
}
