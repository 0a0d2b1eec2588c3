//! What the JSON reports share.

use std::io::{self, Write};

use serde_json::Value;

use super::text::hex;

/// Sets `key` to the bytes as text. If they are not UTF-8, `KEY_hex` holds them exactly.
pub fn set_bytes(object: &mut Value, key: &str, bytes: &[u8]) {
    object[key] = String::from_utf8_lossy(bytes).into();
    if str::from_utf8(bytes).is_err() {
        object[format!("{key}_hex")] = hex(bytes).into();
    }
}

pub fn print(out: &mut impl Write, value: &Value) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)?;
    out.flush()
}
