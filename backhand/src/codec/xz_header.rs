//! The header of an xz stream, read without decoding it.

use crate::kind::LzmaProperties;

/// The id in a stream of the filter that has bit 0 in the options; the others follow in order.
pub(super) const FIRST_FILTER_ID: u8 = 4;
pub(super) const LZMA2_ID: u8 = 0x21;
pub(super) const SIGNATURE: [u8; 6] = *b"\xfd7zXZ\0";

pub(super) fn has_signature(stored: &[u8]) -> bool {
    stored.starts_with(&SIGNATURE)
}

/// What the first bytes of a stream say about how it was made.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct XzHeader {
    /// 0 for none, 1 for CRC32.
    pub check: u8,
    /// The branch filters in the chain, as in [`Xz::filters`](crate::compression::Xz::filters).
    pub filters: u32,
    /// Whether the chain has anything but LZMA2 after at most one branch filter without options.
    pub unusual_chain: bool,
    pub dictionary_size: u32,
    /// Unknown if the first chunk is stored plain.
    pub properties: Option<LzmaProperties>,
}

impl XzHeader {
    pub fn parse(stored: &[u8]) -> Option<Self> {
        // The header of the first block follows the 12 bytes of the stream's, and begins with its
        // length.
        let block = stored.get(12..).filter(|_| has_signature(stored))?;
        let (header, chunk) = block.split_at_checked((usize::from(*block.first()?) + 1) * 4)?;
        let mut it = Self { check: stored[7] & 0xf, ..Self::default() };
        let flags = header[1];
        let mut bytes = header[2..].iter().copied();
        // Two optional sizes, each an integer whose bytes but the last have the top bit set.
        for _size_field in 0..(flags >> 6).count_ones() {
            bytes.find(|byte| byte & 0x80 == 0)?;
        }
        // The low bits count the filters, less one.
        it.unusual_chain = flags & 3 > 1;
        for _ in 0..=flags & 3 {
            let id = bytes.next()?;
            let len = bytes.next()?;
            let argument = bytes.by_ref().take(len.into()).last();
            match (id, argument) {
                (LZMA2_ID, Some(code @ ..40)) => {
                    it.dictionary_size = u32::from(2 | code & 1) << (code / 2 + 11);
                }
                (FIRST_FILTER_ID..12, None) => it.filters |= 1 << (id - FIRST_FILTER_ID),
                _ => it.unusual_chain = true,
            }
        }
        // An LZMA2 chunk with such a control byte sets new properties, after its two sizes.
        if let [0xc0..=0xff, _, _, _, _, properties, ..] = *chunk {
            it.properties = LzmaProperties::from_byte(properties);
        }
        Some(it)
    }
}
