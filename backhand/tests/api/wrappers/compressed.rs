//! gzip, xz and zstd. No two compressors agree on their bytes, so these are not among the styles.

use std::io::Cursor;

use backhand::{BackhandError, Cancellation, Image, Limits, OpenOptions};

use super::archives::{deflated, refusal, sysupgrade};
use super::support::{KERNEL, Style, filesystems, join, open, pad, paged, wrap};

pub const STREAMS: &[Style] = &[
    Style { name: "gzip", layers: &["gzip"], build: gzip },
    Style { name: "xz", layers: &["xz"], build: |it| xz(it, 8) },
    Style { name: "zstd", layers: &["zstd"], build: |it| zstd(it, 0x38) },
];

/// With a time, an extra field, a name and a comment.
const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\x1e\x01\x02\x03\x04\x02\x03\x04\0XY\0\0disk.img\0note\0";

fn crc(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let len = (content.len() as u32).to_le_bytes();
    join(&[GZIP_HEADER, &crc(GZIP_HEADER)[..2], &deflated(content), &crc(content), &len])
}

/// One block of chunks that only store, with a CRC-32.
fn xz(content: &[u8], dictionary_code: u8) -> Vec<u8> {
    let checked = |bytes: &[u8]| join(&[bytes, &crc(bytes)]);
    let number = |value: usize| {
        let last = value.ilog2() / 7;
        let digit = |at| (value >> (7 * at)) as u8 & 0x7f | if at < last { 0x80 } else { 0 };
        (0..=last).map(digit).collect::<Vec<_>>()
    };
    let mut block = checked(&[2, 0, 0x21, 1, dictionary_code, 0, 0, 0]);
    for chunk in content.chunks(1000) {
        block.extend(join(&[&[1], &(chunk.len() as u16 - 1).to_be_bytes(), chunk]));
    }
    block.push(0);
    let index =
        checked(&pad(join(&[&[0, 1], &number(block.len() + 4), &number(content.len())]), 4, 0));
    let footer = join(&[&(index.len() as u32 / 4 - 1).to_le_bytes(), &[0, 1]]);
    let block = join(&[&pad(block, 4, 0), &crc(content)]);
    join(&[b"\xfd7zXZ\0", &checked(&[0, 1]), &block, &index, &crc(&footer), &footer, b"YZ"])
}

fn zstd_block(kind: u32, len: usize, data: &[u8]) -> Vec<u8> {
    join(&[&((len as u32) << 3 | kind << 1).to_le_bytes()[..3], data])
}

fn zstd_frame(blocks: &[u8], window_code: u8) -> Vec<u8> {
    join(&[b"\x28\xb5\x2f\xfd\0", &[window_code], blocks, &[1, 0, 0]])
}

fn zstd(content: &[u8], window_code: u8) -> Vec<u8> {
    let blocks: Vec<_> = content.chunks(1000).flat_map(|it| zstd_block(0, it.len(), it)).collect();
    zstd_frame(&blocks, window_code)
}

fn zstd_zeros(mebibytes: usize) -> Vec<u8> {
    zstd_frame(&zstd_block(1, 128 << 10, &[0]).repeat(8 * mebibytes), 0x38)
}

/// Puts another filesystem in, and checks that it reads back from the same layers.
fn edited(file: &[u8], layers: &[&str]) -> Vec<u8> {
    let [.., large] = filesystems();
    let (written, _) = wrap(&open(file), &large).unwrap();
    assert_eq!(open(&written).layers().iter().map(|it| it.id).collect::<Vec<_>>(), layers);
    assert_eq!(Image::from_bytes(&written).unwrap().superblock().bytes_used, large.len() as u64);
    written
}

fn writable() -> impl Iterator<Item = &'static Style> {
    STREAMS.iter().filter(|it| it.name != "zstd" || cfg!(feature = "zstd"))
}

#[test]
fn the_same_filesystem_keeps_the_stream_and_another_keeps_its_header() {
    let [small, ..] = filesystems();
    for (style, header_len) in writable().zip([GZIP_HEADER.len() + 2, 12, 6]) {
        let file = (style.build)(&paged(&small));
        assert_eq!(open(&file).warnings().unwrap(), [""; 0]);
        assert!(wrap(&open(&file), &small).unwrap().0 == file, "{}", style.name);
        let written = edited(&file, style.layers);
        assert_eq!(written[..header_len], file[..header_len], "{}", style.name);
        assert_eq!(open(&written).layers()[0].facts, open(&file).layers()[0].facts);
    }
}

#[test]
fn streams_may_be_several_and_nested_and_have_bytes_around_them() {
    let archive = sysupgrade(&paged(&filesystems()[0]));
    for &Style { name, build, .. } in writable() {
        let (first, second) = archive.split_at(4000);
        edited(&join(&[&build(first), &build(second)]), &[name, "tar"]);
        edited(&gzip(&build(&archive)), &["gzip", name, "tar"]);
        assert_eq!(edited(&pad(build(&archive), 1 << 20, 0xff), &[name, "tar"]).len(), 1 << 20);
        // The first magic is chance.
        let before = join(&[&KERNEL, &build(b"cut")[..14], &[0xee; 40]]);
        let written = edited(&join(&[&before, &build(&archive), b"trailer"]), &[name, "tar"]);
        assert!(written.starts_with(&before) && written.ends_with(b"trailer"), "{name}");
    }
}

#[test]
fn a_cut_or_changed_stream_is_named() {
    let [small, ..] = filesystems();
    for Style { name, build, .. } in STREAMS {
        let mut file = build(&small);
        let message = refusal(&file[..file.len() - 2]);
        assert!(message.contains(&format!("the {name} stream")), "{message}");
        *file.iter_mut().nth_back(2).unwrap() ^= 6;
        assert!(refusal(&file).contains(&format!("the {name} stream cannot be decoded")), "{name}");
    }
}

#[test]
fn skippable_frames_are_a_caveat_unless_they_only_state_lengths() {
    let frame = zstd(&filesystems()[0], 0x38);
    let is_dropped =
        |file: &[u8]| open(file).layers()[0].caveats.iter().any(|it| it.contains("skippable"));
    assert!(!is_dropped(&join(&[b"\x50\x2a\x4d\x18\x04\0\0\0....", &frame])));
    assert!(is_dropped(&join(&[&frame, b"\x5e\x2a\x4d\x18\x02\0\0\0.."])));
}

#[test]
#[cfg(not(feature = "zstd"))]
fn zstd_is_only_read_without_its_c_library() {
    assert!(refusal(&zstd(&filesystems()[0], 0x38)).contains("not write"));
}

#[test]
fn a_bomb_or_a_huge_window_is_refused() {
    let error = Image::from_bytes(gzip(&zstd_zeros(10 << 10))).unwrap_err();
    assert!(
        matches!(error.cause(), BackhandError::LimitExceeded { limit: "max-output", .. }),
        "{error}"
    );
    let [small, ..] = filesystems();
    for file in [xz(&small, 34), zstd(&small, 0x98)] {
        assert!(refusal(&file).contains("needs a window of 536870912 bytes"), "{}", refusal(&file));
        OpenOptions::new().limits(Limits::UNLIMITED).open_source(file).unwrap();
    }
    // Nor may a later stream have one.
    for file in
        [join(&[&xz(b"a", 8), &xz(&small, 34)]), join(&[&zstd(b"a", 0), &zstd(&small, 0x98)])]
    {
        assert!(refusal(&file).contains("cannot be decoded"), "{}", refusal(&file));
    }
}

/// Cancels as soon as a read goes beyond the headers.
struct CancellingInput(Vec<u8>, Cancellation);

impl backhand::ReadAt for CancellingInput {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> std::io::Result<usize> {
        if (20_000..100_000).contains(&offset) {
            self.1.cancel();
        }
        self.0.read_at(buffer, offset)
    }

    fn size(&self) -> std::io::Result<u64> {
        self.0.size()
    }
}

#[test]
fn decoding_can_be_cancelled() {
    let cancellation = Cancellation::new();
    let input = CancellingInput(zstd_zeros(10 << 10), cancellation.clone());
    let error = OpenOptions::new().cancellation(&cancellation).open_source(input).unwrap_err();
    assert!(matches!(error.cause(), BackhandError::Cancelled), "{error}");
}

#[test]
fn a_long_run_of_zeros_stays_small_behind_gzip() {
    let [small, _, large] = filesystems();
    let file = gzip(&join(&[&pad(small, 8 << 20, 0), b"end"]));
    let mut output = Cursor::new(Vec::new());
    open(&file).wrap(&Image::from_bytes(&large).unwrap(), &mut output).unwrap();
    let written = output.into_inner();
    assert!(written.len() < large.len() + 20_000, "{}", written.len());
    assert!(written.ends_with(&(3 + (8_u32 << 20)).to_le_bytes()));
    assert_eq!(Image::from_bytes(written).unwrap().superblock().bytes_used, large.len() as u64);
}

#[test]
fn a_stream_without_a_filesystem_is_described() {
    for Style { name, build, .. } in STREAMS {
        let message = refusal(&build(&KERNEL));
        assert!(message.contains(&format!("{name} data with no SquashFS inside")), "{message}");
    }
}
