//! Tells what a file is when it is not SquashFS.

use std::io;

use crate::source::{ReadAt, read_up_to};

/// How much of a file's start the signatures need.
pub(super) const SNIFF_LEN: usize = 0x8006;

type Signature = (usize, &'static [u8], &'static str);

/// Formats that no wrapper opens, and that split or compress what they hold. A superblock may show
/// through, but the rest of its filesystem is not where that says.
const SCATTERING: &[Signature] = &[
    (0, b"BZh", "bzip2 data; decompress it first"),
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

/// Formats that have been opened and searched.
const SEARCHED: &[Signature] = &[
    (257, b"ustar", "a tar archive with no SquashFS inside"),
    (0, b"\x1f\x8b", "gzip data with no SquashFS inside"),
    (0, b"\xfd7zXZ\0", "xz data with no SquashFS inside"),
    (0, b"\x28\xb5\x2f\xfd", "zstd data with no SquashFS inside"),
    (0, b"PK\x03\x04", "a zip archive with no SquashFS inside"),
    (0, b"UBI#", "a UBI image with no SquashFS inside"),
    (0, b"07070", "a cpio archive with no SquashFS inside"),
    (0, b"\x27\x05\x19\x56", "a U-Boot image with no SquashFS inside"),
    (0, b"\x7fELF", "an ELF program with no SquashFS inside"),
    (0x8001, b"CD001", "an ISO 9660 image with no SquashFS inside"),
];

pub(super) fn describe(start: &[u8]) -> Option<&'static str> {
    if start.is_empty() {
        return Some("an empty file");
    }
    find(SEARCHED, start).or_else(|| find(SCATTERING, start))
}

/// What the input is, if that explains why a filesystem that shows in it cannot be read.
pub(super) fn scattering(input: &dyn ReadAt) -> io::Result<Option<&'static str>> {
    let mut start = vec![0; SNIFF_LEN];
    let len = read_up_to(input, &mut start, 0)?;
    Ok(find(SCATTERING, &start[..len]).filter(|_| find(SEARCHED, &start[..len]).is_none()))
}

fn find(signatures: &[Signature], start: &[u8]) -> Option<&'static str> {
    let matches =
        |at: usize, signature| start.get(at..).is_some_and(|it| it.starts_with(signature));
    signatures.iter().find(|(at, signature, _)| matches(*at, *signature)).map(|(.., what)| *what)
}
