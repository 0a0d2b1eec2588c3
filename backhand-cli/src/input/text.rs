//! Scripts and lists.

use std::io::Read;
use std::path::Path;

use backhand::text::TextFile;

use crate::failure::{Context, Result};

/// Reads a text file, or standard input for `-`.
pub fn read_text(path: &Path) -> Result<TextFile> {
    if path != "-" {
        return Ok(TextFile::open(path)?);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("standard input")?;
    Ok(TextFile::new("standard input", bytes)?)
}
