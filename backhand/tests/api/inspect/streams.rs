//! Blocks that decode to the right bytes, in a form that Linux minds.

use backhand::compression::Compressor::{self, Gzip, Xz};
use backhand::inspect::Target::Linux;

use super::encoded::*;
use super::patch::{FILE_BLOCKS, FILE_SIZE, Patched, plain_writer};
use crate::support::{FILE, noise};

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
