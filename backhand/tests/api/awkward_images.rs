//! Images that are odd, but not damaged.

use backhand::compression::Compressor;
use backhand::{BackhandError, FilesystemWriter, Image};

use crate::support::*;

fn position_of(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|it| it == part).unwrap()
}

fn with_plain_tables(writer: &mut FilesystemWriter) {
    let layout = writer.layout_mut();
    (layout.compress_inodes, layout.compress_xattrs, layout.compress_ids) = (false, false, false);
}

#[test]
fn a_file_with_a_slash_behind_it_does_not_exist() {
    let image = Image::open(asset("gzip.sqfs")).unwrap();
    for path in ["/etc/passwd/", "/etc/passwd/.", "/links/relative/"] {
        assert!(!image.exists(path).unwrap_or(false) && image.read(path).is_err(), "{path}");
    }
    assert!(
        image.exists("/etc/").unwrap() && image.symlink_metadata("/links/dir/").unwrap().is_dir()
    );
}

#[test]
fn stray_magics_hide_no_image() {
    let bytes = std::fs::read(asset("gzip.sqfs")).unwrap();
    let wanted = describe(&Image::from_bytes(bytes.clone()).unwrap());
    for magic in ["hsqs", "sqsh", "shsq", "qshs", "hsqt"] {
        for (lead, count, gap) in [(0, 1, 0), (1000, 4, 0), (0, 24, 0), (7, 300, 1), (0, 7, 3)] {
            let prefix = [vec![0; lead], magic.repeat(count).into(), vec![0; gap]].concat();
            let image = Image::from_bytes([&prefix[..], &bytes].concat()).unwrap();
            assert_eq!(image.offset(), prefix.len() as u64);
            assert_same(&describe(&image), &wanted);
        }
    }
}

/// An image that declares xz, with one block of xz and one of LZMA.
#[test]
fn whether_a_block_decodes_does_not_depend_on_earlier_reads() {
    let contents = [("lzma", text(1, 1 << 16)), ("xz", text(2, 1 << 16))];
    let image_with = |compressor| {
        let mut writer = writer_with(compressor, 1 << 16);
        with_plain_tables(&mut writer);
        writer.set_declared_compressor(Compressor::Xz);
        contents.iter().for_each(|(name, it)| writer.push_file(&it[..], name, FILE).unwrap());
        bytes_of(&mut writer)
    };
    let mut bytes = image_with(Compressor::Xz);
    let donor = image_with(Compressor::Lzma);
    // The first inode is the first file's, and ends with the length of its one block.
    let length_at = |bytes: &[u8]| {
        Image::from_bytes(bytes.to_vec()).unwrap().superblock().inode_table as usize + 2 + 32
    };
    let to = length_at(&bytes);
    let length = &donor[length_at(&donor)..][..4];
    let block = &donor[96..][..u32::from_le_bytes(length.try_into().unwrap()) as usize];
    bytes[96..][..block.len()].copy_from_slice(block);
    bytes[to..][..4].copy_from_slice(length);

    for order in [[0, 1], [1, 0]] {
        let image = Image::from_bytes(bytes.clone()).unwrap();
        for (name, content) in order.map(|index| &contents[index]) {
            assert!(image.read(name).unwrap() == *content, "{name} in {order:?}");
        }
    }
}

#[test]
fn an_xattr_of_an_unknown_namespace_is_kept_or_reported() {
    let mut writer = FilesystemWriter::default();
    with_plain_tables(&mut writer);
    writer.push_file(&b"old"[..], "file", FILE).unwrap();
    writer.set_xattr("file", "user.vendor", "rights").unwrap();
    let mut bytes = bytes_of(&mut writer);
    let type_at = position_of(&bytes, b"vendor") - 4;
    bytes[type_at] = 9;
    let stored = bytes[type_at..][..4 + 6 + 4 + 6].to_vec();

    let image = Image::from_bytes(bytes).unwrap();
    assert_eq!(image.xattrs("file").unwrap(), []);
    assert_eq!(image.write_tar(std::io::sink(), &Default::default()).unwrap().unknown_xattrs, 1);
    #[cfg(unix)]
    {
        let scratch = tempfile::tempdir().unwrap();
        let report = backhand::Extractor::new(&image).extract(scratch.path().join("out")).unwrap();
        assert_eq!(report.problems[0].xattr.as_deref(), Some(&b"type-9.vendor"[..]));
    }
    let mut writer = FilesystemWriter::from_image(&image).unwrap();
    writer.set_xattr("file", "user.added", "1").unwrap();
    position_of(&bytes_of(&mut writer), &stored);
}

#[test]
fn a_filter_that_we_lack_is_not_called_damage() {
    let mut writer = writer_with(Compressor::Xz, 1 << 16);
    writer.push_file(&text(1, 1 << 16)[..], "file", FILE).unwrap();
    let mut bytes = bytes_of(&mut writer);
    let header = position_of(&bytes, b"\xfd7zXZ\0") + 12;
    let checksum = header + 4 * usize::from(bytes[header]);
    let filter = header + position_of(&bytes[header..], &[0x21, 1]);
    bytes[filter] = 0x7e;
    let error_of =
        |bytes: &[u8]| Image::from_bytes(bytes.to_vec()).unwrap().read("file").unwrap_err();
    assert!(matches!(error_of(&bytes).cause(), BackhandError::Corrupt { .. }));
    let sum = crc32fast::hash(&bytes[header..checksum]);
    bytes[checksum..][..4].copy_from_slice(&sum.to_le_bytes());
    assert!(matches!(error_of(&bytes).cause(), BackhandError::Unsupported(_)));
}

#[test]
fn text_and_a_later_version_are_not_called_damage() {
    let error = Image::from_bytes("hsqs is the magic of SquashFS\n".repeat(9)).unwrap_err();
    assert!(matches!(error.cause(), BackhandError::NotSquashfs { .. }), "{error}");
    let mut bytes = std::fs::read(asset("gzip.sqfs")).unwrap();
    bytes[28] = 5;
    let error = Image::from_bytes(bytes).unwrap_err();
    assert!(matches!(error.cause(), BackhandError::Unsupported(_)), "{error}");
}

#[test]
fn an_image_that_a_foreign_format_has_cut_into_pieces_is_not_called_damaged() {
    let bytes = std::fs::read(asset("gzip.sqfs")).unwrap();
    let between = |separator: &[u8]| {
        bytes.chunks(1024).map(|it| [separator, it].concat()).collect::<Vec<_>>()
    };
    for (start, separator, named) in
        [(&b"7z\xbc\xaf\x27\x1c"[..], &b"other"[..], "7z"), (b"\x85\x19", b"node", "JFFS2")]
    {
        let error = Image::from_bytes([start, &between(separator).concat()].concat()).unwrap_err();
        let is_named = matches!(error.cause(), BackhandError::NotSquashfs { looks_like: Some(it), .. } if it.contains(named));
        assert!(is_named, "{error}");
    }
}
