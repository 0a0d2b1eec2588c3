//! Tells what a file is when it is not SquashFS.

use std::io;
use std::ops::Range;

use crate::source::{ReadAt, read_up_to};

/// How much of a file's start the signatures need.
pub(super) const SNIFF_LEN: usize = 0x8006;

const UBI: &str = "a UBI image whose headers are damaged";
/// What begins each erase block of UBI, and how far apart two of them lie at most.
const UBI_HEADER: &[u8] = b"UBI#\x01\0\0\0";
const MAX_ERASE_BLOCK: u64 = 2 << 20;

type Signature = (usize, &'static [u8], &'static str);

/// Formats that split or compress what they hold. A superblock may show through, but the rest of its
/// filesystem is not where that says.
const SCATTERING: &[Signature] = &[
    (0, b"\x1f\x8b", "gzip data; decompress it first"),
    (0, b"\xfd7zXZ\0", "xz data; decompress it first"),
    (0, b"\x28\xb5\x2f\xfd", "zstd data; decompress it first"),
    (0, b"BZh", "bzip2 data; decompress it first"),
    (0, b"PK\x03\x04", "a zip archive; unpack it first"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it first"),
    (0, b"UBI#", "a UBI image with no SquashFS that can be read"),
    (0, b"\x31\x18\x10\x06", "a UBIFS filesystem"),
    (0, b"\x85\x19", "a JFFS2 filesystem"),
    (0, b"\x19\x85", "a JFFS2 filesystem"),
    (0, b"\x45\x3d\xcd\x28", "a CramFS filesystem"),
    (0, b"\x28\xcd\x3d\x45", "a CramFS filesystem"),
    (1024, b"\xe2\xe1\xf5\xe0", "an EROFS filesystem"),
    (1080, b"\x53\xef", "an ext2, ext3 or ext4 filesystem"),
];

const CONTIGUOUS: &[Signature] = &[
    (257, b"ustar", "a tar archive"),
    (0, b"07070", "a cpio archive"),
    (0, b"\x27\x05\x19\x56", "a U-Boot image with no SquashFS inside"),
    (0, b"\x7fELF", "an ELF program with no SquashFS inside"),
    (0x8001, b"CD001", "an ISO 9660 image"),
];

pub(super) fn describe(start: &[u8]) -> Option<&'static str> {
    if start.is_empty() {
        return Some("an empty file");
    }
    find(CONTIGUOUS, start).or_else(|| find(SCATTERING, start))
}

/// What the input is, if that explains why the filesystem that claims `extent` cannot be read there.
pub(super) fn scattering(
    input: &dyn ReadAt,
    extent: Range<u64>,
) -> io::Result<Option<&'static str>> {
    let read = |position: u64, len: u64| {
        let mut bytes = vec![0; len as usize];
        read_up_to(input, &mut bytes, position).map(|len| bytes.truncate(len)).map(|()| bytes)
    };
    let start = read(0, SNIFF_LEN as u64)?;
    if let (Some(what), None) = (find(SCATTERING, &start), find(CONTIGUOUS, &start)) {
        return Ok(Some(what));
    }
    // Deflate stores what does not shrink in pieces, each after its length and that length's inverse.
    if let Some(before) = extent.start.checked_sub(5)
        && let [0, a, b, c, d] = read(before, 5)?[..]
        && [a, b] == [!c, !d]
        && (1..extent.end - extent.start).contains(&u16::from_le_bytes([a, b]).into())
    {
        return Ok(Some("a wrapper with gzip or zip data in it; unpack that first"));
    }
    // UBI often lies behind a kernel, and shows by interrupting the filesystem.
    let within = read(extent.start, (extent.end - extent.start).min(MAX_ERASE_BLOCK))?;
    Ok(memchr::memmem::find(&within, UBI_HEADER).map(|_| UBI))
}

fn find(signatures: &[Signature], start: &[u8]) -> Option<&'static str> {
    let matches =
        |at: usize, signature| start.get(at..).is_some_and(|it| it.starts_with(signature));
    signatures.iter().find(|(at, signature, _)| matches(*at, *signature)).map(|(.., what)| *what)
}
