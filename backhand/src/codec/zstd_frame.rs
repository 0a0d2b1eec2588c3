//! The shape of a Zstandard frame, read without decoding it.

use crate::format::tables::integer;
use crate::kind::Endian::Little;

/// What decides whether Linux can decode a frame, whose workspace is sized for one block.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ZstdFrame {
    /// How much earlier output the decoder is asked to keep.
    pub window: u64,
    pub declares_size: bool,
    /// Whether a checksum or an empty block follows the last byte of content.
    pub has_trailer: bool,
    /// The stored length.
    pub len: usize,
}

impl ZstdFrame {
    /// Parses the first frame, as RFC 8878 lays it out.
    pub fn parse(stored: &[u8]) -> Option<Self> {
        let mut rest = stored.get(4..).filter(|_| super::zstd::has_signature(stored))?;
        let field = |rest: &mut &[u8], len| rest.split_off(..len).map(|it| integer(it, Little));
        let flags = field(&mut rest, 1)? as usize;
        let single_segment = flags & 0x20 != 0;
        let checksum = flags & 4 != 0;
        let descriptor = field(&mut rest, usize::from(!single_segment))?;
        // The dictionary's id.
        field(&mut rest, [0, 1, 2, 4][flags & 3])?;
        let size_len = [usize::from(single_segment), 2, 4, 8][flags >> 6];
        let size = field(&mut rest, size_len)? + if size_len == 2 { 256 } else { 0 };
        let window = (8 + (descriptor & 7)) << (7 + (descriptor >> 3));
        // A block's header has a bit for the last, two for the type, and the length. A run stores
        // one byte.
        let closes_empty = loop {
            let header = field(&mut rest, 3)? as usize;
            let is_run = header >> 1 & 3 == 1;
            rest = rest.get(if is_run { 1 } else { header >> 3 }..)?;
            if header & 1 != 0 {
                break header >> 3 == 0;
            }
        };
        field(&mut rest, if checksum { 4 } else { 0 })?;
        Some(Self {
            window: if single_segment { size } else { window },
            declares_size: size_len > 0,
            has_trailer: checksum || closes_empty,
            len: stored.len() - rest.len(),
        })
    }
}
