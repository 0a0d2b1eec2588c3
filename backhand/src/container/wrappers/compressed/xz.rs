//! xz: a stream header that names the check, and blocks whose headers name their filters.

use super::run::StreamRun;
use crate::container::layer_part::LayerPart;
use crate::container::{Layer, Offer, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;
use crate::stream::{StreamFormat, XzSettings};

const MAGIC: [u8; 6] = *b"\xfd7zXZ\0";
const CHECK: usize = 7;
const STREAM_HEADER_LEN: usize = 12;
const MAX_BLOCK_HEADER_LEN: usize = 1024;
const LZMA2: u64 = 0x21;
const MIN_DICTIONARY_LEN: u64 = 4 << 10;

pub(in crate::container::wrappers) struct XzStream;

impl Wrapper for XzStream {
    fn magic(&self) -> Option<&[u8]> {
        Some(&MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().starts_with(&MAGIC) {
            return Ok(None);
        }
        let XzSettings { check, dictionary_len } = settings(offer.head());
        let run = StreamRun {
            format: StreamFormat::Xz,
            name: "xz stream",
            window_len: dictionary_len,
            part_lister: |layer, _| {
                Ok(vec![LayerPart::header(layer.slice(..STREAM_HEADER_LEN as u64))])
            },
        };
        // Zeros in fours may lie between streams.
        let layer = run.open(offer, |rest| {
            let gap = rest.run_end(0, 0)?;
            Ok((gap.is_multiple_of(4) && rest.array(gap)? == Some(MAGIC)).then_some(gap))
        })?;
        let check = match check {
            0 => "none",
            1 => "crc32",
            4 => "crc64",
            10 => "sha256",
            _ => "unknown",
        };
        Ok(layer.map(|it| it.with_fact("check", check).with_fact("dictionary", dictionary_len)))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        if change.is_unchanged()? {
            return Ok(change.layer().clone());
        }
        let headers = change.layer().slice(..(STREAM_HEADER_LEN + MAX_BLOCK_HEADER_LEN) as u64);
        let settings = settings(&headers.to_vec()?);
        change.encode(|sink| settings.encode(change.payload(), sink))
    }
}

fn settings(stream: &[u8]) -> XzSettings {
    let dictionary_len = stream.get(STREAM_HEADER_LEN..).and_then(dictionary_len);
    XzSettings {
        check: stream.get(CHECK).map_or(0, |flags| flags & 0xf),
        dictionary_len: dictionary_len.unwrap_or(MIN_DICTIONARY_LEN),
    }
}

/// A block header has its length, flags, up to two sizes, and filters, of which LZMA2 is the last.
fn dictionary_len(block: &[u8]) -> Option<u64> {
    let &[1..=255, flags, ref rest @ ..] = block else { return None };
    let mut rest = rest;
    for _ in 0..(flags >> 6).count_ones() {
        take_number(&mut rest)?;
    }
    for _ in 0..=flags & 3 {
        let id = take_number(&mut rest)?;
        let properties_len = take_number(&mut rest)?.try_into().ok()?;
        if let (LZMA2, &[code @ 0..=40]) = (id, rest.split_off(..properties_len)?) {
            return Some((2 | u64::from(code & 1)) << (code / 2 + 11));
        }
    }
    None
}

/// Seven bits to a byte, the lowest first. The top bit says that more follow.
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(9).position(|byte| *byte < 0x80)?;
    let digits = bytes.split_off(..=last)?;
    Some(digits.iter().rfold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}
