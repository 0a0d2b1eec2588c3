//! What holds for every wrapper.

use backhand::compression::Compressor;
use backhand::{BackhandError, Checksum, Firmware, Image};
use proptest::prelude::*;

use super::styles;
use super::support::{Style, filesystems, open, wrap};
use crate::support::{FILE, bytes_of, noise, writer_with};

#[test]
fn moving_a_filesystem_in_gives_the_file_that_was_built_for_it() {
    let filesystems = filesystems();
    for style in styles() {
        let name = style.name;
        let files = filesystems.each_ref().map(|filesystem| (style.build)(filesystem));
        for (from, to) in [(0, 0), (0, 2), (2, 0), (1, 2), (2, 1)] {
            let firmware = open(&files[from]);
            let layers: Vec<_> = firmware.layers().iter().map(|layer| layer.id).collect();
            assert_eq!(layers, style.layers, "{name}");
            assert!(firmware.checksums().unwrap().iter().all(Checksum::is_valid), "{name}");
            let (file, sizes) = wrap(&firmware, &filesystems[to]).expect(name);
            let difference = file.iter().zip(&files[to]).position(|(one, other)| one != other);
            assert_eq!((file.len(), difference), (files[to].len(), None), "{name}: {from} to {to}");
            assert_eq!((sizes.file, sizes.room), (file.len() as u64, open(&file).room()), "{name}");
        }
    }
}

/// Whatever still opens and is written back holds the new filesystem.
#[test]
fn a_changed_or_cut_file_is_refused_or_rewritten_whole() {
    let [small, other, _] = filesystems();
    let wanted = *Image::from_bytes(&other).unwrap().superblock();
    for style in styles() {
        let file = (style.build)(&small);
        let try_it = |file: &[u8], what: String| {
            let Ok(firmware) = Image::from_bytes(file).and_then(|it| Firmware::new(&it)) else {
                return;
            };
            firmware.warnings().ok();
            if let Ok((written, _)) = wrap(&firmware, &other) {
                let image = Image::from_bytes(written).unwrap_or_else(|it| panic!("{what}: {it}"));
                assert_eq!(*image.superblock(), wanted, "{what}");
            }
        };
        // Headers and tables are what is neither padding nor the filesystem.
        let content: std::collections::HashSet<_> = small.windows(8).collect();
        let is_field = |at: &usize| {
            let bytes = &file[*at..file.len().min(at + 8)];
            bytes.iter().any(|byte| *byte != bytes[0]) && !content.contains(bytes)
        };
        let fields: Vec<_> = (0..file.len()).step_by(3).filter(is_field).collect();
        for &at in fields.iter().step_by(fields.len() / 60 + 1) {
            let mut changed = file.clone();
            changed[at] ^= [0xff, 0x01, 0x80, 0x10][at % 4];
            try_it(&changed, format!("{}, byte {at} changed", style.name));
            try_it(&file[..at], format!("{}, cut at {at}", style.name));
        }
    }
}

/// A filesystem whose length follows `content_len` byte for byte.
pub fn filesystem_with(content_len: usize) -> Vec<u8> {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.set_no_padding();
    writer.push_file(&noise(1, content_len)[..], "file", FILE).unwrap();
    bytes_of(&mut writer)
}

fn any_style() -> impl Strategy<Value = &'static Style> {
    proptest::sample::select(styles().collect::<Vec<_>>())
}

/// The same filesystem gives the same bytes. Another is refused only past the room, and else is
/// what the result holds, with every check right.
fn check_rebuilding(file: &[u8], old: &[u8], new_content_len: usize) {
    let firmware = open(file);
    assert!(wrap(&firmware, old).unwrap().0 == file, "the same filesystem gives other bytes");
    let new = filesystem_with(new_content_len);
    match wrap(&firmware, &new) {
        Err(BackhandError::TooLarge { .. }) => {
            assert!(firmware.room().is_none_or(|room| old.len() as u64 + room < new.len() as u64));
        }
        written => {
            let image = Image::from_bytes(written.unwrap().0).unwrap();
            assert!(image.read("file").unwrap() == noise(1, new_content_len));
            let checksums = Firmware::new(&image).unwrap().checksums().unwrap();
            assert!(checksums.iter().all(Checksum::is_valid), "{checksums:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_length_is_rebuilt(style in any_style(), old in 0..140_000_usize, new in 0..280_000_usize) {
        let old = filesystem_with(old);
        check_rebuilding(&(style.build)(&old), &old, new);
    }
}
