//! The smallest image.

use backhand::{Image, Parallelism};

use super::*;

fn smallest(mut writer: FilesystemWriter, threads: usize) -> Vec<u8> {
    writer.set_smallest(true);
    writer.set_parallelism(Parallelism::threads(threads));
    bytes_of(&mut writer)
}

fn len_of(image: &Image) -> u64 {
    image.superblock().bytes_used
}

#[test]
fn relatives_meet_in_every_codec_whatever_the_threads() {
    for compressor in writable_compressors() {
        let usual = image_of(&mut writer_of(compressor, &families()));
        let bytes = smallest(writer_of(compressor, &families()), 1);
        assert!(bytes == smallest(writer_of(compressor, &families()), 3), "{compressor}");
        let image = verified(bytes);
        assert_same(&describe(&image), &describe(&usual));
        // 36 small files repeat 700 bytes of noise that another has.
        assert!(len_of(&image) + 24 * 700 < len_of(&usual), "{compressor}");
        assert_eq!(
            image.compression_option_bytes().unwrap(),
            usual.compression_option_bytes().unwrap()
        );
    }
}

#[test]
fn an_edit_of_a_vendors_image_keeps_its_dialect() {
    let mut writer = writer_of(Compressor::Lzma, &families());
    writer.set_kind("be_v3_0_lzma0".parse().unwrap());
    let old = image_of(&mut writer);
    let new = verified(smallest(FilesystemWriter::from_image(&old).unwrap(), 2));
    assert_same(&describe(&new), &describe(&old));
    assert_eq!(new.kind(), old.kind());
    assert!(len_of(&new) + 24 * 700 < len_of(&old));
}

#[test]
fn the_properties_that_the_search_chose_are_no_settings() {
    let table = (0..3000u32).flat_map(|it| (it * it).to_le_bytes()).collect();
    let files = vec![("table".into(), table), ("text".into(), text(1, 12_000))];
    let usual = image_of(&mut writer_of(Compressor::Xz, &files));
    let image = verified(smallest(writer_of(Compressor::Xz, &files), 2));
    assert_eq!(image.compression_options().unwrap(), usual.compression_options().unwrap());
}

#[test]
fn priorities_keep_their_order() {
    let mut writer = writer_of(Compressor::Gzip, &families());
    writer.layout_mut().compress_fragments = false;
    writer.entry_mut("30").unwrap().set_priority(1);
    let bytes = smallest(writer, 1);
    let first_three = [30, 0, 1].map(|number| families().swap_remove(number).1).concat();
    assert!(bytes[96..].starts_with(&first_three));
}
