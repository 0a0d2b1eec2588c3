//! Blocks that decode to the right bytes, in a form that Linux minds.

use backhand::compression::Compressor::{self, Gzip, Xz};
use backhand::inspect::Target::Linux;

use super::patch::{FILE_BLOCKS, FILE_SIZE, Patched, plain_writer};
use crate::support::{FILE, noise};

/// 4096 times `a`, from the `xz` command with the settings that the names give.
const XZ_CRC32: &str = "fd377a585a0000016922de360200210102000000bcef9e7ce00fff00195d0030effbbffea3b1\
    5ee5f83fb2aa2655f868704170150e2418cf0000000073dc999c0001318020000000791fa71d3e300d8b020000000001595a";
const XZ_CRC64: &str = "fd377a585a000004e6d6b4460200210102000000bcef9e7ce00fff00195d0030effbbffea3b1\
    5ee5f83fb2aa2655f868704170150e2418cf0000000029a60d599be5108300013580200000006f5d3686b1c467fb0200\
    00000004595a";
const XZ_1M_DICTIONARY: &str = "fd377a585a000000ff12d9410200210110000000a8708e86e00fff00195d0030effb\
    bffea3b15ee5f83fb2aa2655f868704170150e2418cf0000000000012d802000000099ddb369a8000afc020000000000595a";
const XZ_DELTA: &str = "fd377a585a000000ff12d941020103010021010204f41ef4e00fff001b5d00308033ffdfff51\
    d6af901c1b4caa3d7b28e47a74bce5a7334ecf00000000012f8020000000927c7b24a8000afc020000000000595a";
const XZ_ARM_WITH_START: &str = "fd377a585a000000ff12d941030107041000000021010200ef703425e00fff00195d\
    0030effbbffea3b15ee5f83fb2aa2655f868704170150e2418cf000000000001318020000000791fa71da8000afc0200\
    00000000595a";
const ZLIB: &str = "789cedc1010d000000c2a0acef5fc21e0e28000000e0dd00efcb105b";

fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

/// Asserts the findings for an image whose one file, of `len` bytes, is stored as `stream`.
#[track_caller]
fn check(compressor: Compressor, stream: &[u8], len: usize, expected: &[&str]) {
    let mut writer = plain_writer(compressor);
    let layout = writer.layout_mut();
    (layout.fragments, layout.compress_data, layout.export_table) = (false, false, false);
    writer.push_file(&noise(1, stream.len())[..], "file", FILE).unwrap();
    let image = Patched::of(&mut writer);
    let inode = image.inode("file");
    let image = image.put(96, stream).set(inode + FILE_SIZE, 4, len as u64);
    image.set(inode + FILE_BLOCKS, 4, stream.len() as u64).breaks_for(&[Linux], expected);
}

/// A frame with this header, whose blocks each repeat a byte or, with no length, are empty.
#[cfg(feature = "zstd")]
fn zstd(header: &[u8], blocks: &[u32]) -> Vec<u8> {
    let mut frame = [&[0x28, 0xb5, 0x2f, 0xfd], header].concat();
    for (index, &len) in blocks.iter().enumerate() {
        let word = len << 3 | u32::from(len > 0) << 1 | u32::from(index + 1 == blocks.len());
        frame.extend(&word.to_le_bytes()[..3]);
        frame.extend((len > 0).then_some(b'a'));
    }
    frame
}

#[test]
fn xz_streams() {
    check(Xz, &unhex(XZ_CRC32), 4096, &[]);
    check(Xz, &unhex(XZ_CRC64), 4096, &["xz-check linux"]);
    check(Xz, &unhex(XZ_1M_DICTIONARY), 4096, &["xz-dictionary linux"]);
    check(Xz, &unhex(XZ_DELTA), 4096, &["xz-filter linux"]);
    check(Xz, &unhex(XZ_ARM_WITH_START), 4096, &["xz-filter linux"]);
    check(Xz, &unhex(&format!("{XZ_CRC32}01")), 4096, &["trailing-bytes? linux"]);
}

#[test]
fn zlib_streams() {
    check(Gzip, &unhex(ZLIB), 4096, &[]);
    check(Gzip, &unhex(&format!("{ZLIB}01")), 4096, &["trailing-bytes? linux"]);
    check(Gzip, &unhex(XZ_CRC32), 4096, &["codec linux"]);
    check(Xz, &unhex(ZLIB), 4096, &["codec linux"]);
}

#[test]
#[cfg(feature = "zstd")]
fn zstd_frames() {
    use super::patch::BLOCK;
    use Compressor::Zstd;

    const SIZED: &[u8] = &[0x20, 200];
    let [fits, too_large] = [6 << 3, 10 << 3];
    check(Zstd, &zstd(SIZED, &[200]), 200, &[]);
    check(Zstd, &zstd(&[0, fits], &[100, 100]), 200, &[]);
    check(Zstd, &zstd(&[0, fits + 1], &[200]), 200, &["zstd-window linux"]);
    check(Zstd, &zstd(&[0x40, too_large, 0, 0], &[256]), 256, &["zstd-window? linux"]);
    check(Zstd, &zstd(SIZED, &[200, 0]), 200, &["zstd-trailer? linux"]);
    check(Zstd, &zstd(SIZED, &[200]).repeat(2), 400, &["trailing-bytes linux"]);
    check(Zstd, &zstd(&[0x20, 5], &[5]), 5, &["grown-block? linux"]);
    check(Zstd, &zstd(&[0, fits], &[4; BLOCK / 4]), BLOCK, &["grown-block linux"]);
}
