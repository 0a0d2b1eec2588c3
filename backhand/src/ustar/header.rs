//! The 512-byte header of ustar, GNU and older archives.

use super::field::{self, TarField, put_octal, until_nul};
use crate::error::Result;

pub(crate) const BLOCK_LEN: usize = 512;
const TYPE_FLAG_AT: usize = 156;

/// The byte that tells a member's type.
pub(crate) mod type_flag {
    pub const FILE: u8 = b'0';
    pub const HARD_LINK: u8 = b'1';
    pub const SYMLINK: u8 = b'2';
    pub const CHAR_DEVICE: u8 = b'3';
    pub const BLOCK_DEVICE: u8 = b'4';
    pub const DIRECTORY: u8 = b'5';
    pub const FIFO: u8 = b'6';
    /// A regular file in archives from before ustar.
    pub const OLD_FILE: u8 = 0;
    /// A regular file that some systems would store in one extent.
    pub const CONTIGUOUS_FILE: u8 = b'7';
    /// Pax records for the next member.
    pub const EXTENDED: u8 = b'x';
    /// Pax records for all later members.
    pub const GLOBAL: u8 = b'g';
    pub const SOLARIS_EXTENDED: u8 = b'X';
    /// The data is the next member's path.
    pub const GNU_LONG_NAME: u8 = b'L';
    /// The data is the next member's link target.
    pub const GNU_LONG_LINK: u8 = b'K';
    pub const GNU_VOLUME_LABEL: u8 = b'V';
    /// A directory of an incremental archive, whose data lists its names.
    pub const GNU_DUMP_DIRECTORY: u8 = b'D';
    /// A sparse file whose map is in the header.
    pub const GNU_SPARSE_FILE: u8 = b'S';
}

/// The zeros that pad `len` bytes of data to whole blocks.
pub(crate) fn padding(len: u64) -> usize {
    (len.wrapping_neg() % BLOCK_LEN as u64) as usize
}

pub(crate) struct TarHeader(pub [u8; BLOCK_LEN]);

impl TarHeader {
    /// A ustar header with empty fields. [`renew_checksum`](Self::renew_checksum) completes it.
    pub fn new(type_flag: u8) -> Self {
        let mut header = Self([0; BLOCK_LEN]);
        header.0[TYPE_FLAG_AT] = type_flag;
        header.set_text(field::MAGIC, b"ustar\x0000");
        header
    }

    /// Two blocks of zeros end an archive.
    pub fn is_zero(&self) -> bool {
        self.0 == [0; BLOCK_LEN]
    }

    pub fn type_flag(&self) -> u8 {
        self.0[TYPE_FLAG_AT]
    }

    pub fn text(&self, field: TarField) -> &[u8] {
        until_nul(&self.0[field.range()])
    }

    /// Text that is too long is cut off.
    pub fn set_text(&mut self, field: TarField, text: &[u8]) {
        let len = text.len().min(field.len);
        let (used, rest) = self.0[field.range()].split_at_mut(len);
        used.copy_from_slice(&text[..len]);
        rest.fill(0);
    }

    pub fn number<T: TryFrom<i128>>(&self, field: TarField) -> Result<T> {
        field::number(&self.0[field.range()], field.label)
    }

    /// A value that the field does not [hold](TarField::holds) becomes the largest that it does.
    pub fn set_number(&mut self, field: TarField, value: u64) {
        if let [digits @ .., end] = &mut self.0[field.range()] {
            put_octal(digits, value);
            *end = 0;
        }
    }

    /// The name, behind its prefix if it has one.
    pub fn path(&self) -> Vec<u8> {
        let name = self.text(field::NAME);
        // GNU has other fields where ustar has the prefix, and star signs the end of the block.
        let prefix = match self.text(field::MAGIC) {
            b"ustar" if self.0.ends_with(b"tar\0") => self.text(field::STAR_PREFIX),
            b"ustar" => self.text(field::PREFIX),
            _ => &[],
        };
        if prefix.is_empty() { name.to_vec() } else { [prefix, b"/", name].concat() }
    }

    /// The sum of all bytes, in which the checksum's own field counts as spaces.
    fn sum(&self, value: impl Fn(u8) -> i32) -> i32 {
        let add = |bytes: &[u8]| bytes.iter().map(|&byte| value(byte)).sum::<i32>();
        add(&self.0) - add(&self.0[field::CHECKSUM.range()]) + add(&[b' '; field::CHECKSUM.len])
    }

    /// Some old programs added the bytes up as signed.
    pub fn checksum_matches(&self) -> bool {
        self.number(field::CHECKSUM).is_ok_and(|stored: i32| {
            stored == self.sum(i32::from) || stored == self.sum(|byte| byte.cast_signed().into())
        })
    }

    /// Call it after the last change. By tradition the field is six digits, a NUL and a space.
    pub fn renew_checksum(&mut self) {
        let sum = self.sum(i32::from).unsigned_abs();
        let (digits, end) = self.0[field::CHECKSUM.range()].split_at_mut(6);
        put_octal(digits, sum.into());
        end.copy_from_slice(b"\0 ");
    }

    /// The extents in the header of an old GNU sparse file, and whether a block with more follows.
    pub fn first_extents(&self) -> (&[u8], bool) {
        (&self.0[386..482], self.0[482] != 0)
    }

    /// The same for one of those blocks.
    pub fn further_extents(&self) -> (&[u8], bool) {
        (&self.0[..504], self.0[504] != 0)
    }
}

#[test]
fn a_changed_header_needs_a_new_checksum() {
    let mut header = TarHeader::new(type_flag::FILE);
    header.set_text(field::PREFIX, b"sysupgrade");
    header.set_text(field::NAME, b"root");
    header.renew_checksum();
    header.set_number(field::SIZE, 4096);
    assert!(!header.checksum_matches());
    header.renew_checksum();
    assert!(header.checksum_matches());
    assert_eq!(header.number::<u64>(field::SIZE).unwrap(), 4096);
    assert_eq!(header.path(), b"sysupgrade/root");
}
