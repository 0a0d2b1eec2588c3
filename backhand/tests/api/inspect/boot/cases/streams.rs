//! Dialects, codecs and the forms of their streams.

use std::io::Cursor;

use backhand::compression::Compressor::{self, Gzip, Lz4, Lzma, Lzo, Xz, Zstd};
use backhand::{FilesystemWriter, NodeHeader};

use super::super::encoded::*;
use super::craft::{block, dir};
use super::{Case, Findings, case_with, ordinary};

const NO_XZ: Findings = &["codec u-boot"];
const NO_FILTER: Findings = &["codec u-boot", "xz-filter grub"];

fn stream(name: &str, compressor: Compressor, stored: Vec<u8>, findings: Findings) -> Case {
    case_with(name, dir([("file", block(stored))]), |it| it.compressor = compressor, findings)
}

/// No branch filter changes a run of `a`, so only the header of the block has to name it.
fn xz_with_filter(id: u8) -> Vec<u8> {
    const BLOCK_HEADER: std::ops::Range<usize> = 12..24;
    // Its length, two filters, the first without options, then LZMA2 with its dictionary size.
    let mut header = vec![2, 1, id, 0, 0x21, 1, 2, 0];
    header.extend(crc32(&header).to_le_bytes());
    let mut stream = unhex(XZ_CRC32);
    stream.splice(BLOCK_HEADER, header);
    stream
}

fn dialects() -> [Case; 4] {
    ["be_v4_0", "le_v3_1", "le_v4_0_shsq", "streamed"].map(|name| {
        let mut writer = FilesystemWriter::default();
        let mut image = Vec::new();
        writer.push_file(&b"content"[..], "file", NodeHeader::default()).unwrap();
        if name == "streamed" {
            writer.write_streamed(&mut image).unwrap();
        } else {
            writer.set_kind(name.parse().unwrap());
            writer.write(Cursor::new(&mut image)).unwrap();
        }
        Case { name: name.into(), image, findings: &["dialect u-boot grub"] }
    })
}

pub fn streams() -> Vec<Case> {
    let plain = |compressor: Compressor, findings| {
        let name = format!("{compressor} with nothing compressed");
        case_with(&name, ordinary(), |it| it.compressor = compressor, findings)
    };
    let with_extra_byte = |hex| unhex(&format!("{hex}01"));
    let half_a_block = zstd(&[0x60, 0, 7], &[2048]);
    let mut cases = vec![
        plain(Gzip, &[]),
        plain(Lzo, &[]),
        plain(Xz, NO_XZ),
        plain(Lz4, &["codec grub"]),
        plain(Zstd, &["codec grub"]),
        plain(Lzma, &["codec u-boot", "codec grub"]),
        stream("a byte after zlib", Gzip, with_extra_byte(ZLIB), &[]),
        stream("xz declared as gzip", Gzip, unhex(XZ_CRC32), &["codec u-boot grub"]),
        stream("a byte after xz", Xz, with_extra_byte(XZ_CRC32), NO_XZ),
        stream("xz with CRC64", Xz, unhex(XZ_CRC64), NO_XZ),
        stream("xz with a large dictionary", Xz, unhex(XZ_1M_DICTIONARY), NO_XZ),
        stream("xz with delta", Xz, unhex(XZ_DELTA), NO_FILTER),
        stream("xz with a start offset", Xz, unhex(XZ_ARM_WITH_START), NO_FILTER),
        stream("two zstd frames", Zstd, half_a_block.repeat(2), &["codec grub"]),
        stream("zstd with a large window", Zstd, zstd(&[0, 10 << 3], &[4096]), &["codec grub"]),
        stream("zstd with an empty block", Zstd, zstd(&[0, 3 << 3], &[4096, 0]), &["codec grub"]),
    ];
    for (id, name) in (4..).zip(backhand::compression::Xz::FILTERS) {
        let findings = if ["arm64", "riscv"].contains(name) { NO_FILTER } else { NO_XZ };
        cases.push(stream(&format!("xz with {name}"), Xz, xz_with_filter(id), findings));
    }
    cases.extend(dialects());
    cases
}
