//! What holds for every wrapper.

use backhand::{Checksum, Firmware, Image};

use super::styles;
use super::support::{filesystems, open, wrap};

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
