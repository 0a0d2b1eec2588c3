//! The headers and checksums that make an xz stream of an LZMA2 stream.

use crate::codec::lzma_model::lzma2_stream_in;
use crate::codec::xz_header::{FIRST_FILTER_ID, LZMA2_ID, SIGNATURE};

const STREAM_HEADER_LEN: usize = 12;

/// A stream of one block, which expands to `plain_len` bytes.
pub(super) struct Container {
    /// The filter's bit in the options.
    pub filter: Option<u8>,
    pub dictionary: u32,
    pub plain_len: usize,
    pub crc32: Option<u32>,
}

impl Container {
    pub fn wrap(&self, lzma2: &[u8]) -> Vec<u8> {
        let flags = [0, u8::from(self.crc32.is_some())];
        let header = self.block_header();
        let mut stream = [&SIGNATURE[..], &with_crc32(flags.into()), &header, lzma2].concat();
        pad(&mut stream);
        stream.extend(self.crc32.iter().flat_map(|it| it.to_le_bytes()));

        // The index has one record: the sizes of the block without padding, and of its content.
        let mut index = vec![0, 1];
        push_number(&mut index, header.len() + lzma2.len() + self.crc32.map_or(0, |_| 4));
        push_number(&mut index, self.plain_len);
        pad(&mut index);
        let footer = [&(index.len() as u32 / 4).to_le_bytes()[..], &flags].concat();
        stream.extend(with_crc32(index));
        stream.extend(crc32fast::hash(&footer).to_le_bytes());
        stream.extend(footer);
        stream.extend(b"YZ");
        stream
    }

    fn block_header(&self) -> Vec<u8> {
        let size_of_code = |code: u8| u32::from(2 | code & 1) << (code / 2 + 11);
        let dictionary = (0..40).find(|&code| size_of_code(code) >= self.dictionary).unwrap_or(40);
        // The header's length in words and the number of filters, both less one. Then each filter
        // has its id, the length of its options, and those.
        let mut header = vec![2, u8::from(self.filter.is_some())];
        header.extend(self.filter.iter().flat_map(|bit| [FIRST_FILTER_ID + bit, 0]));
        header.extend([LZMA2_ID, 1, dictionary]);
        pad(&mut header);
        with_crc32(header)
    }
}

/// The LZMA2 stream in the first block of an xz stream.
pub(super) fn unwrap(stream: &[u8]) -> Option<&[u8]> {
    let header_len = 4 * (usize::from(*stream.get(STREAM_HEADER_LEN)?) + 1);
    lzma2_stream_in(stream.get(STREAM_HEADER_LEN + header_len..)?)
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
}

fn with_crc32(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Seven bits in each byte, the lowest first.
fn push_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
