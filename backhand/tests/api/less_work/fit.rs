//! Compressing harder to fit.

use std::io::Cursor;

use backhand::{Firmware, Image, Parallelism, WriteStats};

use super::*;

/// Text with structure, on which a longer search finds more.
fn sources() -> Files {
    let source = include_bytes!("../wrappers/ubi.rs");
    let variant = |it: usize| source.iter().map(|byte| byte ^ it as u8).collect::<Vec<u8>>();
    let large = (0..3).map(|it| (format!("large{it}"), variant(it)));
    families().into_iter().chain(large).collect()
}

fn edit_of(image: &Image<'static>) -> FilesystemWriter<'static> {
    let mut writer = FilesystemWriter::from_image(image).unwrap();
    writer.push_file(&noise(99, 3000)[..], "new", FILE).unwrap();
    writer
}

fn fitted(mut writer: FilesystemWriter, size: u64) -> Result<(Vec<u8>, WriteStats), BackhandError> {
    let mut out = Cursor::new(Vec::new());
    let sizes = Firmware::bare().pad_to(0).max_size(size).fit().write(&mut writer, &mut out)?;
    assert_eq!(sizes.filesystem, writer.written_superblock().unwrap().bytes_used);
    assert!(sizes.file <= size && sizes.file == out.get_ref().len() as u64);
    Ok((out.into_inner(), writer.stats()))
}

fn unpadded(mut writer: FilesystemWriter, smallest: bool) -> Vec<u8> {
    writer.set_smallest(smallest);
    writer.set_no_padding();
    bytes_of(&mut writer)
}

#[test]
fn it_does_no_more_than_it_takes_and_fits_if_the_smallest_would() {
    for compressor in [Compressor::Xz, Compressor::Lz4] {
        if compressor == Compressor::Lz4 && !cfg!(feature = "lz4") {
            continue;
        }
        let old = image_of(&mut writer_of(compressor, &sources()));
        let usual = unpadded(edit_of(&old), false);
        let wanted = describe(&verified(usual.clone()));
        let smallest_len = unpadded(edit_of(&old), true).len() as u64;
        let (bytes, stats) = fitted(edit_of(&old), usual.len() as u64).unwrap();
        assert!(bytes == usual && stats.blocks_shrunk == 0);

        let (bytes, stats) = fitted(edit_of(&old), usual.len() as u64 - 20).unwrap();
        assert!((1..stats.blocks_copied / 2).contains(&stats.blocks_shrunk), "{stats:?}");
        let mut one_thread = edit_of(&old);
        one_thread.set_parallelism(Parallelism::threads(1));
        assert!(fitted(one_thread, usual.len() as u64 - 20).unwrap().0 == bytes);
        assert_same(&describe(&verified(bytes)), &wanted);

        assert_same(&describe(&verified(fitted(edit_of(&old), smallest_len).unwrap().0)), &wanted);
        let refusal = fitted(edit_of(&old), smallest_len - 100).unwrap_err();
        assert!(matches!(refusal, BackhandError::TooLarge { excess: 100, .. }), "{refusal}");
    }
}

#[test]
fn the_remedies_are_true() {
    // Calls of a few functions from all over, which is what the x86 filter is for.
    let targets = noise(1, 3072).into_iter().map(|it| 0x1000 * u32::from(it % 4));
    let calls = (0..).zip(targets).flat_map(|(number, target)| {
        let distance = target.wrapping_sub((number % 1024 + 1) * 8 - 3);
        [&[0xe8][..], &distance.to_le_bytes(), &[0x90, 0x85, 0xc0]].concat()
    });
    let mut files = families()[..16].to_vec();
    files.push(("code".into(), calls.collect()));
    files.push(("wall\npaper".into(), noise(50, 10_000)));
    let old = image_of(&mut writer_of(Compressor::Xz, &files));
    let room = unpadded(edit_of(&old), true).len() as u64 - 400;
    let Err(BackhandError::TooLarge { remedies, .. }) = fitted(edit_of(&old), room) else {
        panic!()
    };
    let [files, block, filter] = &remedies[..] else { panic!("{remedies:?}") };
    assert!(files.contains("which is enough: /wall\\x0apaper (10000), "), "{files}");
    assert!(block.starts_with("a block size of 16K") && block.ends_with("is enough"), "{block}");
    assert!(filter.starts_with("the xz filter x86") && filter.ends_with("is enough"), "{filter}");

    let mut larger = edit_of(&old);
    larger.set_block_size(16 << 10);
    fitted(larger, room).unwrap();
    let mut filtered = edit_of(&old);
    let mut xz = backhand::compression::Xz::default();
    xz.filters = 1;
    let options = Some(backhand::compression::CompressionOptions::Xz(xz));
    filtered.set_compressor(backhand::FilesystemCompressor::new(Compressor::Xz, options).unwrap());
    fitted(filtered, room).unwrap();
}
