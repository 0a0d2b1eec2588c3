//! TP-Link's version 1 header, with or without a boot loader in front.

use super::Container;
use super::bytes::{Grid, array, big_endian};
use super::checksum::{Algorithm, Rule};
use super::wrapper::{Extent, Field, Layout, Site, Wrapper};
use crate::error::Result;

const HEADER_LEN: usize = 512;
const INNER_HEADER: u64 = 0x20200;
const MD5: u64 = 0x4c;
const SECOND_DIGEST: usize = 0x60;
const TOTAL_LEN: usize = 0x7c;
const KERNEL_OFFSET: usize = 0x80;
const ROOTFS_OFFSET: usize = 0x88;
const ROOTFS_LEN: usize = 0x8c;
const BOOT_LEN: usize = 0x94;

const SALT: u128 = 0xdcd73aa5_c39598fb_ddf9e7f4_0eae4738;
const BOOT_SALT: u128 = 0x8cef335b_d5c5cefa_a79c28da_b2e90f42;

/// A rootfs length this near the filesystem's describes the filesystem, not its partition.
const NEAR: u64 = 128 << 10;

#[derive(Debug)]
struct Header {
    start: u64,
    bytes: [u8; HEADER_LEN],
}

impl Header {
    fn read(site: &Site<'_>, start: u64) -> Result<Option<Self>> {
        let is_header = |bytes: &[u8; HEADER_LEN]| {
            bytes.starts_with(&[1, 0, 0, 0]) && start + HEADER_LEN as u64 <= site.offset
        };
        Ok(array(site.input, start)?.filter(is_header).map(|bytes| Self { start, bytes }))
    }

    fn field(&self, at: usize) -> u64 {
        big_endian(&self.bytes[at..at + 4])
    }

    fn md5(&self, name: &'static str, salt: u128, size: u64) -> Rule {
        let algorithm = Algorithm::Md5 { salt: salt.to_be_bytes() };
        Rule { name, algorithm, position: self.start + MD5, covers: self.start..size }
    }
}

#[derive(Debug)]
pub(super) struct TpLink {
    /// The one in front of the boot loader.
    outer: Option<Header>,
    header: Header,
    size: u64,
}

/// Goes by the first bytes alone: it is the MD5 that tells whether this is right.
pub(super) fn detect(site: &Site<'_>) -> Result<Option<TpLink>> {
    let Some(first) = Header::read(site, 0)? else { return Ok(None) };
    let inner = Header::read(site, INNER_HEADER)?;
    // The two headers name the same vendor.
    Ok(Some(match inner.filter(|inner| inner.bytes[..28] == first.bytes[..28]) {
        Some(header) => TpLink { outer: Some(first), header, size: site.size },
        None => TpLink { outer: None, header: first, size: site.size },
    }))
}

impl TpLink {
    /// Whether the fields alone make it likely that a wrong MD5 means a damaged file.
    pub fn is_plausible(&self) -> bool {
        self.header.field(KERNEL_OFFSET) == HEADER_LEN as u64 && self.flash_end() >= self.size
    }

    fn flash_end(&self) -> u64 {
        self.header.start + self.header.field(TOTAL_LEN)
    }

    fn new_rootfs_len(&self, stated: u64, old: u64, new: u64) -> Option<u64> {
        let is_partition =
            self.header.field(ROOTFS_OFFSET) + stated == self.header.field(TOTAL_LEN);
        if stated != old && (is_partition || stated.abs_diff(old) > NEAR) {
            return None;
        }
        let units = [1, Grid::PAGE, 4, 64 << 10];
        Some(match units.into_iter().find(|unit| old.next_multiple_of(*unit) == stated) {
            Some(unit) => new.next_multiple_of(unit),
            None => (stated + new).saturating_sub(old),
        })
    }
}

impl Wrapper for TpLink {
    fn container(&self) -> Container {
        if self.outer.is_some() { Container::TpLinkWithBootLoader } else { Container::TpLink }
    }

    fn extent(&self) -> Extent {
        // An upgrade file may leave out the erased end of the flash that its header describes.
        if self.flash_end() > self.size {
            return Extent { max_end: self.flash_end(), ..Extent::movable(self.size) };
        }
        Extent::fixed(self.size)
    }

    fn fields(&self, old: &Layout, new: &Layout) -> Vec<Field> {
        let field = |header: &Header| {
            let stated = header.field(ROOTFS_LEN);
            let len = self.new_rootfs_len(stated, old.end - old.offset, new.end - new.offset)?;
            Some((header.start + ROOTFS_LEN as u64, u32::try_from(len).ok()?.to_be_bytes()))
        };
        self.outer.iter().chain([&self.header]).filter_map(field).collect()
    }

    fn checksums(&self, _old: &Layout, new: &Layout) -> Vec<Rule> {
        let has_boot_loader = self.outer.is_none() && self.header.field(BOOT_LEN) != 0;
        let salt = if has_boot_loader { BOOT_SALT } else { SALT };
        let outer = self.outer.iter().map(|it| it.md5("TP-Link outer MD5", BOOT_SALT, new.size));
        [self.header.md5("TP-Link MD5", salt, new.size)].into_iter().chain(outer).collect()
    }

    fn caveat(&self) -> Option<&'static str> {
        (self.header.bytes[SECOND_DIGEST..SECOND_DIGEST + 16] != [0; 16]).then_some(
            "the TP-Link header has a second digest whose rule is unknown; it was kept as it is",
        )
    }
}
