//! zstd: frames, and skippable frames between them, which decoders pass over.

use super::run::StreamRun;
use crate::container::fields::{damaged, little_endian};
use crate::container::{Layer, Offer, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;
use crate::stream::{StreamFormat, ZstdSettings};

const NAME: &str = "zstd stream";
const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const MAX_FRAME_HEADER_LEN: u64 = 18;
const HAS_CHECKSUM: u8 = 4;
/// The window is then the whole content, and has no field of its own.
const IS_SINGLE_SEGMENT: u8 = 0x20;

const SKIPPABLE_HEADER_LEN: u64 = 8;
const MAX_LEADING_SKIPPABLE: usize = 16;
/// pzstd puts such a skippable frame, with the length of the next, before each frame.
const PZSTD_HEADER: [u8; 8] = [0x50, 0x2a, 0x4d, 0x18, 4, 0, 0, 0];

pub(in crate::container::wrappers) struct ZstdStream;

impl Wrapper for ZstdStream {
    fn magic(&self) -> Option<&[u8]> {
        Some(&MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !is_frame(offer.head()) {
            return Ok(None);
        }
        let Some(settings) = first_settings(offer.region())? else { return Ok(None) };
        let window_len = settings.window_len;
        // All that a frame's header says may follow from the length of its content.
        let run = StreamRun {
            format: StreamFormat::Zstd,
            name: NAME,
            window_len,
            part_lister: |_, _| Ok(Vec::new()),
        };
        let mut has_user_data = is_user_data(offer.head());
        let layer = run.open(offer, |rest| {
            let next = rest.slice(..SKIPPABLE_HEADER_LEN).to_vec()?;
            has_user_data |= is_user_data(&next);
            Ok(is_frame(&next).then_some(0))
        })?;
        let Some(mut layer) = layer else { return Ok(None) };
        if has_user_data {
            layer = layer.with_caveat(
                "the skippable frames of the zstd stream are dropped: a program that reads a seek \
                 table or a signature from them will find none",
            );
        }
        if !ZstdSettings::CAN_ENCODE {
            layer = layer.read_only("this build can read a zstd stream, but not write one");
        }
        let check = if settings.has_checksum { "xxh64" } else { "none" };
        Ok(Some(layer.with_fact("check", check).with_fact("window", window_len)))
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        if change.is_unchanged()? {
            return Ok(change.layer().clone());
        }
        let settings = first_settings(change.layer())?;
        let settings = settings.ok_or_else(|| damaged(NAME, "the frame header is missing"))?;
        change.encode(|sink| settings.encode(change.payload(), sink))
    }
}

fn is_frame(start: &[u8]) -> bool {
    matches!(StreamFormat::detect(start), Some(StreamFormat::Zstd))
}

fn is_user_data(start: &[u8]) -> bool {
    is_frame(start) && !start.starts_with(&MAGIC) && !start.starts_with(&PZSTD_HEADER)
}

/// Those of the first frame that is not skippable.
fn first_settings(stream: &Region<'_>) -> Result<Option<ZstdSettings>> {
    let mut position = 0;
    for _ in 0..=MAX_LEADING_SKIPPABLE {
        let header = stream.slice(position..position + MAX_FRAME_HEADER_LEN).to_vec()?;
        if let Some(fields) = header.strip_prefix(&MAGIC) {
            return Ok(settings(fields));
        }
        let Some(len) = header.get(4..8).filter(|_| is_frame(&header)) else { break };
        position += SKIPPABLE_HEADER_LEN + little_endian(len);
    }
    Ok(None)
}

/// Behind the magic come flags, the window, the id of a dictionary and the length of the content. The
/// flags say how long the last two are.
fn settings(fields: &[u8]) -> Option<ZstdSettings> {
    let (&flags, rest) = fields.split_first()?;
    let len_code = flags >> 6;
    let is_single_segment = flags & IS_SINGLE_SEGMENT != 0;
    let window_len = if is_single_segment {
        let id_len = [0, 1, 2, 4][usize::from(flags & 3)];
        let len = little_endian(rest.get(id_len..id_len + (1 << len_code))?);
        if len_code == 1 { len + 256 } else { len }
    } else {
        let code = rest.first()?;
        (8 + u64::from(code & 7)) << (7 + (code >> 3))
    };
    let states_len = is_single_segment || len_code > 0;
    Some(ZstdSettings { has_checksum: flags & HAS_CHECKSUM != 0, states_len, window_len })
}
