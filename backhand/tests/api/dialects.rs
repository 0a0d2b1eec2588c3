//! Detecting, writing, keeping and converting dialects.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use backhand::compression::Compressor;
use backhand::kind::{Codec, Kind};
use backhand::{BackhandError, FilesystemWriter, Image, NodeHeader, OpenOptions};

use crate::support::*;

fn writer_of(kind: &str) -> FilesystemWriter<'static> {
    let mut writer = FilesystemWriter::default();
    writer.set_kind(kind.parse().unwrap());
    writer.set_time(FILE.mtime);
    writer
}

/// What every writable version can hold.
fn fill(writer: &mut FilesystemWriter) {
    writer.push_dir_all("etc/many", DIR).unwrap();
    writer
        .push_file(
            &[text(1, 140_000), vec![0; 300_000], noise(2, 70_000)].concat()[..],
            "big",
            FILE,
        )
        .unwrap();
    writer
        .push_file(&text(3, 900)[..], "etc/owned", NodeHeader::new(0o4755, 1000, 100, 77))
        .unwrap();
    writer.push_symlink("etc/owned", "link", FILE).unwrap();
    writer.push_char_device(0x0103, "null", FILE).unwrap();
    writer.push_fifo("fifo", FILE).unwrap();
    for number in 0..400 {
        writer.push_file(&text(number, 40)[..], format!("etc/many/{number:040}"), FILE).unwrap();
    }
}

#[test]
fn assets_are_detected() {
    for (name, kind) in [
        ("v1.0-be-gzip-synthetic.bin", "be_v1_0"),
        ("v2.1-le-gzip-checkdata-gen.bin", "le_v2_1_check"),
        ("v2.1-le-lzma9-7z-gen.bin", "le_v2_1_lzma9"),
        ("v3.0-be-lzma0-lc0-linksys-e2100-gen.bin", "be_v3_0_lzma0_lc0"),
        ("v3.0-be-mixed-qshs-huawei-gen.bin", "be_v3_0_qshs_lzma13"),
        ("v3.0-le-lzma4-hsqt-ddwrt-gen.bin", "le_v3_0_hsqt_lzma4"),
        ("v4.0-be-xz-avm-gen.bin", "avm_be_v4_0"),
        ("v4.0-le-lzma5-gen.bin", "le_v4_0_lzma5"),
    ] {
        let image = Image::open(asset("dialects").join(name)).unwrap();
        assert_eq!((image.kind().to_string().as_str(), image.ambiguity()), (kind, None));
    }
}

#[test]
fn every_kind_is_written_and_detected_again() {
    let mut standard = writer_of("le_v4_0");
    fill(&mut standard);
    let wanted = describe(&image_of(&mut standard));
    for kind in [
        "le_v2_0",
        "be_v2_0_lzma5",
        "be_v2_1",
        "le_v2_1_check",
        "le_v2_1_lzma9",
        "le_v2_76_lzma0",
        "be_v3_0",
        "be_v3_0_lzma0_lc0",
        "le_v3_0_hsqt_lzma4",
        "le_v3_1_zlqs",
        "be_v3_1_qshs_lzma13",
        "le_v3_0_lzma0_lc1_lp2_pb0",
        "be_v4_0",
        "avm_be_v4_0",
        "avm_le_v4_0",
        "le_v4_0_shsq_lzma5",
    ] {
        let mut writer = writer_of(kind);
        fill(&mut writer);
        let image = image_of(&mut writer);
        assert_eq!(image.kind().to_string(), kind);
        assert_same(&describe(&image), &wanted);
        assert!(image.exists(format!("etc/many/{:040}", 399)).unwrap());
    }
}

#[test]
fn an_edit_keeps_the_dialect_and_a_conversion_the_tree() {
    for path in assets().into_iter().filter(|path| path.parent().unwrap().ends_with("dialects")) {
        let image = Image::open(&path).unwrap();
        let wanted = describe(&image);
        let mut writer = FilesystemWriter::from_image(&image).unwrap();
        writer.push_file(&text(1, 200_000)[..], "added", FILE).unwrap();
        let check = |writer: &mut FilesystemWriter| {
            let written = image_of(writer);
            let mut found = describe(&written);
            assert!(
                found.remove(std::path::Path::new("/added")).unwrap().payload == text(1, 200_000)
            );
            if written.kind().version().0 < 3 {
                // Such entries have no time of their own there.
                found.iter_mut().for_each(|(path, it)| it.header.mtime = wanted[path].header.mtime);
            }
            assert_same(&found, &wanted);
            written
        };
        if image.kind().version().0 == 1 {
            assert!(write_error(&mut writer).contains("le_v4_0"));
        } else {
            let edited = check(&mut writer);
            assert_eq!((edited.kind(), edited.compressor()), (image.kind(), image.compressor()));
            assert_eq!(edited.superblock().flags, image.superblock().flags, "{path:?}");
            assert_eq!(
                edited.compression_option_bytes().unwrap(),
                image.compression_option_bytes().unwrap()
            );
        }
        writer.set_kind(Kind::default());
        let converted = check(&mut writer);
        assert_eq!(converted.kind(), Kind::default());
        assert_ne!(converted.compressor(), Compressor::Lzma);
    }
}

#[test]
fn what_a_version_cannot_hold_is_refused_by_path() {
    let refusal = |kind, change: &dyn Fn(&mut FilesystemWriter)| {
        let mut writer = writer_of(kind);
        writer.push_file(&b"x"[..], "a", FILE).unwrap();
        change(&mut writer);
        write_error(&mut writer)
    };
    let xattrs = refusal("le_v3_1", &|it| it.set_xattr("a", "user.x", "y").unwrap());
    assert_eq!(xattrs, "/a: SquashFS version 3 cannot hold xattrs");
    let link = refusal("be_v2_1", &|it| it.push_hard_link("a", "b").unwrap());
    assert_eq!(link, "/a: SquashFS version 2 cannot hold hard links");
    let device = refusal("le_v3_0", &|it| it.push_block_device(0x10_0000, "disk", FILE).unwrap());
    assert!(device.starts_with("/disk: the device number"), "{device}");
    let uids = refusal("le_v3_0", &|it| {
        (1..=255).for_each(|uid| {
            it.push_fifo(format!("p{uid:03}"), NodeHeader { uid, ..FILE }).unwrap()
        });
    });
    assert!(uids.starts_with("/p255: id 255 is one too many"), "{uids}");
}

/// Wraps the blocks of a built-in LZMA kind in a header that no list knows.
fn with_unlisted_header() -> Vec<u8> {
    struct Prefixed;
    impl Codec for Prefixed {
        fn decode(&self, _: &[u8], _: &mut [u8]) -> Result<usize, BackhandError> {
            unreachable!("only used for writing")
        }

        fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
            let mut inner = writer_of("le_v4_0_lzma0_lc2_lp1_pb1");
            inner.layout_mut().sparse = false;
            inner.push_file(plain, "block", FILE)?;
            let bytes = bytes_of(&mut inner);
            // The only block stands between the superblock and the inodes.
            let end = u64::from_le_bytes(bytes[64..72].try_into().unwrap()) as usize;
            Ok([b"7zip\x01\x02\x03", &bytes[96..end]].concat())
        }
    }
    let mut writer = writer_of("le_v3_1");
    writer.set_kind(Kind::from_target("le_v3_1").unwrap().with_codec(Prefixed));
    fill(&mut writer);
    bytes_of(&mut writer)
}

#[test]
fn an_unlisted_framing_is_searched_for_and_kept() {
    let image = verified(with_unlisted_header());
    assert_eq!(image.kind().to_string(), "le_v3_1_skip7_lc2_lp1_pb1");
    assert_eq!(image.read("etc/owned").unwrap(), text(3, 900));
    let mut writer = FilesystemWriter::from_image(&image).unwrap();
    writer.replace_file("etc/owned", &text(4, 5000)[..]).unwrap();
    let edited = image_of(&mut writer);
    assert_eq!((edited.kind(), edited.read("etc/owned").unwrap()), (image.kind(), text(4, 5000)));
}

#[test]
fn a_false_compressor_is_seen_through_and_kept() {
    for actual in [Compressor::Lzma, Compressor::Xz] {
        let mut writer = writer_with(actual, 65536);
        fill(&mut writer);
        let mut bytes = bytes_of(&mut writer);
        bytes[20] = Compressor::Gzip as u8;
        let mut edit = FilesystemWriter::from_image(&Image::from_bytes(bytes).unwrap()).unwrap();
        edit.replace_file("big", &text(9, 70_000)[..]).unwrap();
        let edited = Image::from_bytes(bytes_of(&mut edit)).unwrap();
        assert_eq!(
            (edited.superblock().compressor, edited.compressor()),
            (Compressor::Gzip, actual)
        );
        assert_eq!(edited.read("big").unwrap(), text(9, 70_000));
    }
}

#[test]
fn damaged_lzma_never_gives_wrong_bytes() {
    for kind in ["le_v3_0_lzma0", "be_v2_0_lzma5", "le_v3_1_lzma13", "le_v3_0_lzma4"] {
        let mut writer = writer_of(kind);
        let content = text(1, 4096);
        writer.set_block_size(4096);
        writer.push_file(&content[..], "file", FILE).unwrap();
        let bytes = bytes_of(&mut writer);
        let end = Image::from_bytes(&bytes).unwrap().superblock().inode_table as usize;
        let mut refused = 0;
        for (at, zeroes) in (120..end).flat_map(|at| [(at, false), (at, true)]).step_by(3) {
            let mut damaged = bytes.clone();
            if zeroes {
                damaged[at..end].fill(0)
            } else {
                damaged[at] ^= 0x10
            }
            match Image::from_bytes(damaged).unwrap().read("file") {
                Ok(found) => assert!(found == content, "{kind}: wrong bytes after damage at {at}"),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 100);
    }
}

#[test]
fn an_unknown_magic_opens_with_an_offset_or_a_kind() {
    let kind = Kind::from_target("be_v3_1").unwrap().with_magic(*b"ACME");
    let mut writer = writer_of("be_v3_1");
    writer.set_kind(kind.clone());
    writer.push_file(&text(1, 500)[..], "file", FILE).unwrap();
    let file = [noise(1, 777), bytes_of(&mut writer)].concat();
    assert!(matches!(Image::from_bytes(&file), Err(BackhandError::NotSquashfs { .. })));
    for options in [OpenOptions::new().offset(777), OpenOptions::new().kind(kind.clone())] {
        let image = options.open_source(&file).unwrap();
        assert_eq!((image.offset(), image.kind()), (777, kind.clone()));
    }
    let wrong =
        OpenOptions::new().offset(777).kind(Kind::default()).open_source(&file).unwrap_err();
    assert!(wrong.to_string().contains("not le_v4_0"));
}

#[test]
fn an_image_without_a_compressed_block_says_so() {
    let mut writer = writer_of("le_v3_0_lzma0");
    writer.layout_mut().compress_inodes = false;
    assert!(image_of(&mut writer).ambiguity().unwrap().contains("no block is compressed"));
}

#[test]
fn a_codec_of_ones_own_reads_and_writes() {
    /// Drops trailing zeros, and counts its calls.
    struct Trimming(Arc<AtomicUsize>);
    impl Codec for Trimming {
        fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
            let (len, rest) = stored.split_first_chunk().unwrap();
            let len = u32::from_le_bytes(*len) as usize;
            plain[..len].fill(0);
            plain[..rest.len()].copy_from_slice(rest);
            self.0.fetch_add(1, Relaxed);
            Ok(len)
        }

        fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
            let end = plain.iter().rposition(|byte| *byte != 0).map_or(0, |at| at + 1);
            Ok([&(plain.len() as u32).to_le_bytes(), &plain[..end]].concat())
        }
    }
    let decodes = Arc::new(AtomicUsize::new(0));
    let kind = Kind::default().with_codec(Trimming(decodes.clone()));
    let mut writer = FilesystemWriter::default();
    let content = [text(1, 50), vec![0; 900]].concat();
    writer.set_kind(kind.clone());
    writer.push_file(&content[..], "file", FILE).unwrap();
    let image = OpenOptions::new().kind(kind).open_source(bytes_of(&mut writer)).unwrap();
    let before = decodes.load(Relaxed);
    assert_eq!(image.read("file").unwrap(), content);
    assert!(decodes.load(Relaxed) > before);
}
