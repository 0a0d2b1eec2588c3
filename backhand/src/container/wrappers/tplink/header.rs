//! The header of 512 big-endian bytes that versions 1 to 3 share. Its MD5 covers all from the header
//! on, with a salt in its own place.

use crate::container::checksum::md5;
use crate::container::fields::big_endian;
use crate::container::grid::Grid;
use crate::container::{Checksum, Payload};
use crate::error::Result;
use crate::source::Region;

pub(super) const HEADER_LEN: u64 = 512;
const MD5_LEN: usize = 16;

/// The lengths and offsets, by their distance from the first.
#[derive(Clone, Copy)]
pub(super) enum TpLinkField {
    /// Of the flash that the file is meant for, from this header on.
    TotalLen = 0,
    KernelOffset = 4,
    KernelLen = 8,
    RootfsOffset = 12,
    RootfsLen = 16,
    BootLen = 24,
}

/// What differs between the versions.
struct TpLinkLayout {
    md5: usize,
    lengths: usize,
    salt: u128,
    boot_salt: u128,
}

const VERSION_1: TpLinkLayout = TpLinkLayout {
    md5: 0x4c,
    lengths: 0x7c,
    salt: 0xdcd73aa5_c39598fb_ddf9e7f4_0eae4738,
    boot_salt: 0x8cef335b_d5c5cefa_a79c28da_b2e90f42,
};

/// Version 3 has it too.
const VERSION_2: TpLinkLayout = TpLinkLayout {
    md5: 0x40,
    lengths: 0x70,
    salt: 0xdcd73aa5_c39598fb_dcf9e7f4_0eae4737,
    boot_salt: 0x8cef335f_d5c5cefa_ac9c28da_b2e90f42,
};

const VERSION_2_MAGIC: [u8; 2] = [0x55, 0xaa];
const VERSION_2_MAGIC_AT: usize = 0x8c;

/// A rootfs length this near the filesystem's describes the filesystem, not its partition.
const MAX_ROOTFS_SLACK: u64 = 128 << 10;

pub(super) struct TpLinkHeader {
    /// Where it stands in its layer.
    pub start: u64,
    pub bytes: [u8; HEADER_LEN as usize],
    layout: &'static TpLinkLayout,
}

impl TpLinkHeader {
    /// The header with which `head` begins, if there is one.
    pub fn parse(head: &[u8]) -> Option<Self> {
        let layout = match head {
            [1, 0, 0, 0, ..] => &VERSION_1,
            [2 | 3, 0, 0, 0, ..]
                if head.get(VERSION_2_MAGIC_AT..)?.starts_with(&VERSION_2_MAGIC) =>
            {
                &VERSION_2
            }
            _ => return None,
        };
        Some(Self { start: 0, bytes: *head.first_chunk()?, layout })
    }

    pub fn read(layer: &Region<'_>, start: u64) -> Result<Option<Self>> {
        let bytes = layer.array::<{ HEADER_LEN as usize }>(start)?;
        Ok(bytes.and_then(|it| Self::parse(&it)).map(|header| Self { start, ..header }))
    }

    pub fn is_version_1(&self) -> bool {
        self.bytes[0] == 1
    }

    pub fn field(&self, field: TpLinkField) -> u64 {
        big_endian(&self.bytes[self.layout.lengths + field as usize..][..4])
    }

    pub fn has_md5(&self) -> bool {
        self.bytes[self.layout.md5..][..MD5_LEN] != [0; MD5_LEN]
    }

    /// A header in front of a boot loader has a salt of its own.
    pub fn md5(&self, name: &'static str, layer: &Region<'_>, has_boot: bool) -> Result<Checksum> {
        let salt = if has_boot { self.layout.boot_salt } else { self.layout.salt };
        let position = self.layout.md5 as u64;
        let computed = md5(&layer.slice(self.start..).patched(position, &salt.to_be_bytes()))?;
        Checksum::read(name, layer, self.start + position, computed)
    }

    /// All from `start` to the end of a layer of `len` bytes, within the flash that this describes.
    pub fn payload<'a>(&self, start: u64, len: u64) -> Payload<'a> {
        let flash_end = self.start + self.field(TpLinkField::TotalLen);
        let payload = Payload::at(start..len);
        // An upgrade file may leave out the erased end of the flash.
        if flash_end > len {
            payload.room(flash_end.saturating_sub(start))
        } else {
            payload.fixed()
        }
    }

    /// `layer` with this header's rootfs length renewed, for a filesystem that was `old` bytes long and
    /// is `new`. The field is either the size of the partition that the `innermost` header describes,
    /// which stays, or the filesystem's, perhaps rounded.
    pub fn renew_rootfs_len<'a>(
        &self,
        layer: Region<'a>,
        innermost: &Self,
        (old, new): (u64, u64),
    ) -> Region<'a> {
        let stated = self.field(TpLinkField::RootfsLen);
        let is_partition = innermost.field(TpLinkField::RootfsOffset) + stated
            == innermost.field(TpLinkField::TotalLen);
        if stated != old && (is_partition || stated.abs_diff(old) > MAX_ROOTFS_SLACK) {
            return layer;
        }
        let units = [1, Grid::PAGE, 4, 64 << 10];
        let len = match units.into_iter().find(|unit| old.next_multiple_of(*unit) == stated) {
            Some(unit) => new.next_multiple_of(unit),
            None => (stated + new).saturating_sub(old),
        };
        let position = self.start + (self.layout.lengths + TpLinkField::RootfsLen as usize) as u64;
        match u32::try_from(len) {
            Ok(len) => layer.patched(position, &len.to_be_bytes()),
            Err(_) => layer,
        }
    }
}
