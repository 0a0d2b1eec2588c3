//! How the JSON reports are laid out. Their keys come from the library's `Serialize`.

use std::io::{self, Write};

use serde::Serialize;

/// Prints a whole report, indented and with its keys sorted.
pub fn print(out: &mut impl Write, report: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &serde_json::to_value(report)?)?;
    writeln!(out)?;
    out.flush()
}

/// An array that is written as it grows, an element to a line.
#[derive(Default)]
pub struct Array {
    is_open: bool,
}

impl Array {
    pub fn push(&mut self, out: &mut impl Write, element: &impl Serialize) -> io::Result<()> {
        out.write_all(if std::mem::replace(&mut self.is_open, true) { b",\n" } else { b"[\n" })?;
        Ok(serde_json::to_writer(out, element)?)
    }

    pub fn close(self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(if self.is_open { b"\n]" } else { b"[]" })
    }
}
