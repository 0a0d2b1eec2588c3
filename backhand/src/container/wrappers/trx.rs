//! Broadcom's TRX, alone or behind a Linksys code pattern.
//!
//! The header has a length, a CRC-32, and the offsets of three partitions, or of four in version 2.
//! All count from the magic, and are little endian.

use crate::container::checksum::crc32;
use crate::container::fields::{length_field, little_endian};
use crate::container::overlay::MARKER;
use crate::container::padding::Padding;
use crate::container::{Checksum, Container, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::source::Region;

const MAGIC: &[u8] = b"HDR0";
const LENGTH: u64 = 4;
const CRC: u64 = 8;
const COVERED_FROM: u64 = 12;
const VERSION: usize = 14;
const PARTITIONS: u64 = 16;
const ALIGNMENT: u64 = 4096;
/// The header with which Linksys names the model. It has no length and no checksum.
const CODE_PATTERN_LEN: u64 = 32;

/// The boot loader writes these bytes of a fourth partition, so the CRC takes them for `ff`.
const BOOT_FLAGS: u64 = 22;
const BOOT_FLAGS_LEN: usize = 8;
const FOURTH_PARTITION: u64 = PARTITIONS + 3 * 4;
const PARTITION_ALIGNMENT: u64 = 4;

pub(super) struct Trx;

struct TrxHeader {
    /// Where the magic stands in the layer.
    start: u64,
    len: u64,
    version: u8,
    partitions: Vec<u64>,
}

impl TrxHeader {
    fn parse(head: &[u8]) -> Option<Self> {
        let start = if head.starts_with(MAGIC) { 0 } else { CODE_PATTERN_LEN };
        let bytes =
            head.get(start as usize..)?.first_chunk::<32>().filter(|it| it.starts_with(MAGIC))?;
        let word = |at: u64| little_endian(&bytes[at as usize..][..4]);
        let version = bytes[VERSION];
        let count = if version == 2 { 4 } else { 3 };
        let partitions = (0..count).map(|index| word(PARTITIONS + index * 4)).collect();
        Some(Self { start, len: word(LENGTH), version, partitions })
    }

    fn read(layer: &Region<'_>) -> Result<Option<Self>> {
        Ok(Self::parse(&layer.slice(..2 * CODE_PATTERN_LEN).to_vec()?))
    }

    fn own_len(&self) -> u64 {
        PARTITIONS + 4 * self.partitions.len() as u64
    }
}

/// The fourth partition of version 2, where it is a code pattern between the filesystem and the overlay
/// marker. The boot loader finds it by its offset, so it moves with the filesystem's end. Positions
/// count from the magic.
struct CodePatternTail {
    start: u64,
    padding: Padding,
}

impl CodePatternTail {
    fn read(header: &TrxHeader, layer: &Region<'_>) -> Result<Option<Self>> {
        let [first, second, third, start] = header.partitions[..] else { return Ok(None) };
        let end = start + CODE_PATTERN_LEN;
        let trx = layer.slice(header.start..header.start + header.len);
        if start <= first.max(second).max(third).max(header.own_len()) || end > trx.len() {
            return Ok(None);
        }
        let padding = Padding::scan(&trx, end, [0, 0])?;
        Ok((padding.range.end == header.len).then_some(Self { start, padding }))
    }

    /// Where the TRX ends if this begins at `start`.
    fn end_from(&self, start: u64) -> u64 {
        let padding = &self.padding;
        let end = start + CODE_PATTERN_LEN;
        let end = padding.markers.positions(end).last().map_or(end, |it| padding.end_behind(*it));
        let unit = if padding.range.end.is_multiple_of(ALIGNMENT) { ALIGNMENT } else { 1 };
        let min_end = if padding.fills_a_partition() { padding.range.end } else { 0 };
        end.next_multiple_of(unit).max(min_end)
    }

    /// `trx`, in which this has moved to `start`, with that offset and new padding.
    fn settle<'a>(&self, trx: &Region<'a>, start: u64) -> Result<Region<'a>> {
        let end = start + CODE_PATTERN_LEN;
        let trx = Region::join([trx.slice(..end), self.padding.make(end..self.end_from(start))]);
        Ok(trx.patched(FOURTH_PARTITION, &length_field(start)?.to_le_bytes()))
    }
}

impl Wrapper for Trx {
    /// It may lie behind a boot loader, or a vendor's header that we do not know.
    fn magic(&self) -> Option<&[u8]> {
        Some(MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(header) = TrxHeader::parse(offer.head()) else { return Ok(None) };
        let end = header.start + header.len;
        if header.len < 32 || end > offer.region().len() && !matches!(header.version, 1 | 2) {
            return Ok(None);
        }
        // Boot loaders and upgrade tools have the magic in their code too.
        let is_plausible =
            matches!(header.version, 1 | 2) && header.partitions[0] == header.own_len();
        if !offer.is_expected() && !is_plausible {
            return Ok(None);
        }
        // A partition that is only the overlay marker moves with the filesystem before it.
        let mut starts = vec![header.own_len()];
        for &start in
            header.partitions.iter().filter(|it| (header.own_len()..header.len).contains(it))
        {
            if offer.region().array(header.start + start)? != Some(MARKER) {
                starts.push(start);
            }
        }
        starts.sort_unstable();
        starts.dedup();
        let mut tail = CodePatternTail::read(&header, offer.region())?;
        let mut layer = Layer::of(Container::Trx, end);
        for (index, &start) in starts.iter().enumerate() {
            let payload =
                |end| Payload::at(header.start + start..header.start + end).at_address(start);
            layer = layer.with_payload(match starts.get(index + 1) {
                Some(&next) => match tail.take_if(|tail| tail.start == next) {
                    Some(tail) => {
                        let magic = header.start;
                        let layer_len = move |len| magic + tail.end_from(start + len);
                        payload(next).aligned(PARTITION_ALIGNMENT).with_layer_len(layer_len)
                    }
                    None => payload(next).fixed(),
                },
                None => payload(header.len).aligned(ALIGNMENT),
            });
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        TrxHeader::read(layer)?.iter().map(|header| crc(header, layer)).collect()
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let mut layer = change.spliced();
        let Some(mut header) = TrxHeader::read(&layer)? else { return Ok(layer) };
        let start = header.start;
        if let Some(tail) = CodePatternTail::read(&header, change.layer())?
            && layer.len() != change.layer().len()
        {
            let moved = tail.start + layer.len() - change.layer().len();
            layer =
                Region::join([layer.slice(..start), tail.settle(&layer.slice(start..), moved)?]);
            header.partitions[3] = moved;
        }
        layer = layer.patched(start + LENGTH, &length_field(layer.len() - start)?.to_le_bytes());
        if let Some((payload, (old, new))) = change.old_range.as_ref().zip(change.overlay_marker) {
            let payload = payload.start - start;
            for (field, partition) in (start + PARTITIONS..).step_by(4).zip(&mut header.partitions)
            {
                if *partition == payload + old {
                    *partition = payload + new;
                    layer = layer.patched(field, &length_field(*partition)?.to_le_bytes());
                }
            }
        }
        Ok(crc(&header, &layer)?.renew_in(&layer))
    }
}

/// zlib's CRC-32 without its final inversion.
fn crc(header: &TrxHeader, layer: &Region<'_>) -> Result<Checksum> {
    let mut covered = layer.slice(header.start..);
    if let [_, _, _, fourth @ (1..)] = header.partitions[..] {
        covered =
            covered.patched(fourth + BOOT_FLAGS, &[0xff; BOOT_FLAGS_LEN]).slice(..covered.len());
    }
    let computed = !crc32(&covered.slice(COVERED_FROM..))?;
    Checksum::read("TRX CRC-32", layer, header.start + CRC, computed.to_le_bytes())
}
