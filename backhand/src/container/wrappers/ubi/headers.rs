//! The two headers of an erase block. Each has 64 big-endian bytes and ends with its CRC.

use std::ops::Range;

use crate::container::fields::big_endian;

pub(super) const NAME: &str = "UBI image";
/// The erase-counter header's magic, and the only version.
pub(super) const MAGIC: &[u8] = b"UBI#\x01";
pub(super) const HEADER_LEN: u64 = 64;
pub(super) const HEADER_CRC: usize = 60;
pub(super) type HeaderBytes = [u8; HEADER_LEN as usize];

const EOF_MARK: Range<usize> = 5..8;
const ERASE_COUNT: Range<usize> = 8..16;
const VID_OFFSET: Range<usize> = 16..20;
const DATA_OFFSET: Range<usize> = 20..24;
const IMAGE_SEQUENCE: Range<usize> = 24..28;

/// The kernel attaches no image with a higher count.
const MAX_ERASE_COUNT: u64 = 0x7fff_ffff;

const VID_MAGIC: &[u8] = b"UBI!\x01";
const VOLUME_TYPE: usize = 5;
pub(super) const STATIC: u8 = 2;
const COPY_FLAG: usize = 6;
const VOLUME_ID: Range<usize> = 8..12;
const LEB_NUMBER: Range<usize> = 12..16;
const DATA_SIZE: Range<usize> = 20..24;
pub(super) const USED_LEBS: Range<usize> = 24..28;
const DATA_PAD: Range<usize> = 28..32;
pub(super) const DATA_CRC: Range<usize> = 32..36;
const SEQUENCE: Range<usize> = 40..48;

/// What should stand in the last four bytes of a header or a volume record: zlib's CRC-32 of the
/// others, without its final inversion.
pub(super) fn closing_crc(record: &[u8]) -> [u8; 4] {
    (!crc32fast::hash(&record[..record.len() - 4])).to_be_bytes()
}

pub(super) fn is_sealed(record: &[u8]) -> bool {
    record.ends_with(&closing_crc(record))
}

pub(super) fn sealed<const N: usize>(mut record: [u8; N]) -> [u8; N] {
    let crc = closing_crc(&record);
    record[N - 4..].copy_from_slice(&crc);
    record
}

/// The erase-counter header, with which every block in use or free begins.
#[derive(Clone, Copy)]
pub(super) struct EraseHeader(pub HeaderBytes);

impl EraseHeader {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        bytes.first_chunk().copied().filter(|it| it.starts_with(MAGIC)).map(Self)
    }

    /// OpenWrt's kernel erases everything from such a block on.
    pub fn is_eof(&self) -> bool {
        self.0[EOF_MARK] == *b"EOF"
    }

    pub fn erase_count(&self) -> u64 {
        big_endian(&self.0[ERASE_COUNT])
    }

    pub fn has_valid_count(&self) -> bool {
        self.erase_count() <= MAX_ERASE_COUNT
    }

    pub fn vid_offset(&self) -> u64 {
        big_endian(&self.0[VID_OFFSET])
    }

    pub fn data_offset(&self) -> u64 {
        big_endian(&self.0[DATA_OFFSET])
    }

    pub fn image_sequence(&self) -> u64 {
        big_endian(&self.0[IMAGE_SEQUENCE])
    }

    /// Whether both belong to one image. Old writers leave the image's sequence number zero.
    pub fn matches(&self, other: &Self) -> bool {
        let sequences = [self, other].map(Self::image_sequence);
        self.vid_offset() == other.vid_offset()
            && self.data_offset() == other.data_offset()
            && (sequences[0] == sequences[1] || sequences.contains(&0))
    }
}

/// The volume-identifier header, which says whose logical erase block (LEB) a block holds.
#[derive(Clone, Copy)]
pub(super) struct VidHeader(pub HeaderBytes);

impl VidHeader {
    pub fn parse(bytes: HeaderBytes) -> Option<Self> {
        bytes.starts_with(VID_MAGIC).then_some(Self(bytes))
    }

    pub fn new(volume_id: u64, volume_type: u8, data_pad: u64, leb_number: u64) -> Self {
        let mut bytes = [0; HEADER_LEN as usize];
        bytes[..VID_MAGIC.len()].copy_from_slice(VID_MAGIC);
        bytes[VOLUME_TYPE] = volume_type;
        Self(bytes).with(VOLUME_ID, volume_id).with(DATA_PAD, data_pad).with(LEB_NUMBER, leb_number)
    }

    pub fn is_static(&self) -> bool {
        self.0[VOLUME_TYPE] == STATIC
    }

    /// Whether wear levelling has moved the data here, which a power cut may have interrupted.
    pub fn is_copy(&self) -> bool {
        self.0[COPY_FLAG] != 0
    }

    pub fn volume_id(&self) -> u64 {
        big_endian(&self.0[VOLUME_ID])
    }

    pub fn leb_number(&self) -> u64 {
        big_endian(&self.0[LEB_NUMBER])
    }

    pub fn data_size(&self) -> u64 {
        big_endian(&self.0[DATA_SIZE])
    }

    pub fn used_lebs(&self) -> u64 {
        big_endian(&self.0[USED_LEBS])
    }

    /// The CRC of the first [`data_size`](Self::data_size) bytes, where there is one.
    pub fn data_crc(&self) -> Option<u32> {
        (self.is_static() || self.is_copy()).then(|| big_endian(&self.0[DATA_CRC]) as u32)
    }

    pub fn sequence(&self) -> u64 {
        big_endian(&self.0[SEQUENCE])
    }

    pub fn with_data_crc(self, crc: u32) -> Self {
        self.with(DATA_CRC, crc.into())
    }

    pub fn with_sizes(self, data_size: u64, used_lebs: u64) -> Self {
        self.with(DATA_SIZE, data_size).with(USED_LEBS, used_lebs)
    }

    /// As a dynamic volume's header is before any copying.
    pub fn without_copy_flag(self) -> Self {
        self.with(COPY_FLAG..COPY_FLAG + 1, 0).with_sizes(0, 0).with_data_crc(0)
    }

    fn with(mut self, field: Range<usize>, value: u64) -> Self {
        let bytes = &value.to_be_bytes()[8 - field.len()..];
        self.0[field].copy_from_slice(bytes);
        self
    }
}
