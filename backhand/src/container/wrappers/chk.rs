//! Netgear's CHK format: a big-endian header that ends with the board's name, then a kernel and a root
//! filesystem. Mostly the second is empty, and the "kernel" is a whole TRX or FIT.

use std::ops::Range;

use crate::container::checksum::feed;
use crate::container::fields::{big_endian, damaged, length_field};
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

const NAME: &str = "Netgear CHK image";
const MAGIC: &[u8] = b"*#$^";
const HEADER_LEN: u64 = 4;
const KERNEL_SUM: u64 = 16;
const ROOTFS_SUM: u64 = 20;
/// Of the kernel, and then of the root filesystem.
const PART_LENS: [u64; 2] = [24, 28];
const IMAGE_SUM: u64 = 32;
const HEADER_SUM: u64 = 36;
const BOARD: u64 = 40;
const MAX_HEADER_LEN: u64 = 4096;

pub(super) struct Chk;

impl Wrapper for Chk {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        if !offer.head().starts_with(MAGIC) {
            return Ok(None);
        }
        let [kernel, rootfs] = parts(offer.region())?;
        if !(BOARD..=MAX_HEADER_LEN).contains(&kernel.start) {
            return Err(damaged(NAME, format!("the header length {} is impossible", kernel.start)));
        }
        let board = offer.region().slice(BOARD..kernel.start).to_vec()?;
        let board = board.split(|byte| *byte == 0).next().unwrap_or_default();
        let layer = Layer::new("chk", NAME, rootfs.end).with_fact("board", escape(board));
        // The header is not written to the flash.
        let first = Payload::at(kernel.clone()).at_address(0);
        if rootfs.is_empty() {
            return Ok(Some(layer.with_payload(first)));
        }
        let second = Payload::at(rootfs).at_address(kernel.end - kernel.start).named("rootfs");
        Ok(Some(layer.with_payload(first.named("kernel").fixed().unlikely()).with_payload(second)))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let mut sums = part_sums(layer)?;
        sums.push(header_sum(layer)?);
        Ok(sums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let len = length_field(change.payload().len())?.to_be_bytes();
        let layer = change.spliced().patched(PART_LENS[change.payload_index()], &len);
        let layer = part_sums(&layer)?.iter().fold(layer, |layer, sum| sum.renew_in(&layer));
        // The header's sum covers the others.
        Ok(header_sum(&layer)?.renew_in(&layer))
    }
}

/// The kernel and the root filesystem.
fn parts(layer: &Region<'_>) -> Result<[Range<u64>; 2]> {
    let Some(header) = layer.array::<{ BOARD as usize }>(0)? else {
        return Err(damaged(NAME, "the header is cut short"));
    };
    let field = |at: u64| big_endian(&header[at as usize..][..4]);
    let [kernel_len, rootfs_len] = PART_LENS.map(field);
    let kernel_end = field(HEADER_LEN) + kernel_len;
    Ok([field(HEADER_LEN)..kernel_end, kernel_end..kernel_end + rootfs_len])
}

fn part_sums(layer: &Region<'_>) -> Result<Vec<Checksum>> {
    let [kernel, rootfs] = parts(layer)?.map(|part| layer.slice(part));
    let of_kernel = NetgearSum::default().over(&kernel)?;
    let sums = [
        ("CHK kernel checksum", KERNEL_SUM, of_kernel),
        ("CHK rootfs checksum", ROOTFS_SUM, NetgearSum::default().over(&rootfs)?),
        ("CHK image checksum", IMAGE_SUM, of_kernel.over(&rootfs)?),
    ];
    sums.into_iter().map(|(name, at, sum)| Checksum::read(name, layer, at, sum.bytes())).collect()
}

/// It is taken with zeros in its own place.
fn header_sum(layer: &Region<'_>) -> Result<Checksum> {
    let [kernel, _] = parts(layer)?;
    let sum =
        NetgearSum::default().over(&layer.slice(..kernel.start).patched(HEADER_SUM, &[0; 4]))?;
    Checksum::read("CHK header checksum", layer, HEADER_SUM, sum.bytes())
}

/// Fletcher's checksum, but its sums wrap at 32 bits and are folded to 16 only at the end.
#[derive(Clone, Copy, Default)]
struct NetgearSum {
    of_bytes: u32,
    of_sums: u32,
}

impl NetgearSum {
    fn over(mut self, covered: &Region<'_>) -> Result<Self> {
        feed(covered, |chunk| {
            for byte in chunk {
                self.of_bytes = self.of_bytes.wrapping_add(u32::from(*byte));
                self.of_sums = self.of_sums.wrapping_add(self.of_bytes);
            }
        })?;
        Ok(self)
    }

    fn bytes(self) -> [u8; 4] {
        let fold = |sum: u32| {
            let halves = (sum & 0xffff) + (sum >> 16);
            (halves + (halves >> 16)) & 0xffff
        };
        (fold(self.of_sums) << 16 | fold(self.of_bytes)).to_be_bytes()
    }
}
