//! What our own reader passes over in version 4, and stricter ones trip on.

use super::record::RecordSource;
use super::tables::integer;
use crate::error::Result;
use crate::kind::{Dialect, LE_V4_0};

impl Dialect {
    /// Whether the records are those that Linux and boot loaders parse.
    pub(crate) fn is_mainline(&self) -> bool {
        Self { size_in_time: false, framing: None, ..*self } == LE_V4_0
    }

    /// Whether the mode of the `inode` holds more than permissions, which recent Linux refuses.
    pub(crate) fn mode_has_type_bits(&self, inode: &mut impl RecordSource) -> Result<bool> {
        let mut start = [0; 4];
        inode.fill(&mut start)?;
        Ok(integer(&start[2..], self.endian) > 0o7777)
    }

    /// Whether a stored directory entry gives the extended form of its type.
    pub(crate) fn entry_has_extended_type(&self, entry: &[u8]) -> bool {
        entry.get(4..6).is_some_and(|code| integer(code, self.endian) > 7)
    }

    /// The first of two words of options, which is all that Linux reads: xz's dictionary size or
    /// lz4's version.
    pub(crate) fn first_option_word(&self, options: &[u8]) -> Option<u32> {
        options.get(..8).map(|words| integer(&words[..4], self.endian) as u32)
    }
}
