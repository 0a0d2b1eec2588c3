//! Tells what a file is when it is not SquashFS.

/// How much of a file's start the signatures need.
pub(super) const SNIFF_LEN: usize = 0x8006;

const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"\x1f\x8b", "gzip data; decompress it first"),
    (0, b"\xfd7zXZ\0", "xz data; decompress it first"),
    (0, b"\x28\xb5\x2f\xfd", "zstd data; decompress it first"),
    (0, b"BZh", "bzip2 data; decompress it first"),
    (0, b"PK\x03\x04", "a zip archive; unpack it first"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it first"),
    (257, b"ustar", "a tar archive"),
    (0, b"07070", "a cpio archive"),
    (0, b"UBI#", "a UBI image; extract its volumes first"),
    (0, b"\x31\x18\x10\x06", "a UBIFS filesystem"),
    (0, b"\x85\x19", "a JFFS2 filesystem"),
    (0, b"\x19\x85", "a JFFS2 filesystem"),
    (0, b"\x45\x3d\xcd\x28", "a CramFS filesystem"),
    (0, b"\x28\xcd\x3d\x45", "a CramFS filesystem"),
    (0, b"\x27\x05\x19\x56", "a U-Boot image with no SquashFS inside"),
    (0, b"\x7fELF", "an ELF program with no SquashFS inside"),
    (1024, b"\xe2\xe1\xf5\xe0", "an EROFS filesystem"),
    (1080, b"\x53\xef", "an ext2, ext3 or ext4 filesystem"),
    (0x8001, b"CD001", "an ISO 9660 image"),
];

pub(super) fn describe(start: &[u8]) -> Option<&'static str> {
    if start.is_empty() {
        return Some("an empty file");
    }
    let matches =
        |at: usize, signature| start.get(at..).is_some_and(|it| it.starts_with(signature));
    SIGNATURES.iter().find(|(at, signature, _)| matches(*at, *signature)).map(|(.., what)| *what)
}
