//! Copying the blocks of an earlier image.

use backhand::compression::{CompressionOptions, Xz};
use backhand::{FilesystemCompressor, Image, Parallelism};

use super::*;

fn changed_families() -> Files {
    let mut files = families();
    files[20].1.extend(b"longer");
    files[49].1[BLOCK + 1] ^= 1;
    files.push(("00-new".into(), text(500, 3 * BLOCK)));
    files
}

#[test]
fn the_bytes_are_those_of_a_cold_build() {
    for compressor in writable_compressors() {
        let old = image_of(&mut writer_of(compressor, &families()));
        let cold = bytes_of(&mut writer_of(compressor, &changed_families()));
        for threads in [1, 3] {
            let mut writer = writer_of(compressor, &changed_families());
            writer.set_parallelism(Parallelism::threads(threads));
            writer.set_reusable_image(&old);
            assert!(bytes_of(&mut writer) == cold, "{compressor}");
            // The new file, one block of a large one, and one fragment block.
            assert_eq!(writer.stats().blocks_encoded, 3 + 1 + 1, "{compressor}");
            assert_eq!(writer.stats().reuse_refused, None);
        }
    }
}

#[test]
fn an_image_of_other_settings_is_passed_over() {
    let with_xz = |change: fn(&mut Xz)| {
        move |writer: &mut FilesystemWriter| {
            let mut xz = Xz::default();
            change(&mut xz);
            let options = Some(CompressionOptions::Xz(xz));
            writer.set_compressor(FilesystemCompressor::new(Compressor::Xz, options).unwrap());
        }
    };
    let gzip = FilesystemCompressor::new(Compressor::Gzip, None).unwrap();
    type Change<'c> = &'c dyn Fn(&mut FilesystemWriter);
    let cases: [(Change, &str); 6] = [
        (&|it| it.set_compressor(gzip), "another compressor"),
        (&|it| it.set_block_size(4096), "another block size"),
        (&with_xz(|xz| xz.filters = 1), "other compressor options"),
        (&with_xz(|xz| xz.lzma.preset = 0), "another effort"),
        (&with_xz(|xz| xz.lzma.pb = 0), "another effort"),
        (&|it| it.set_smallest(true), "another effort"),
    ];
    for (change, why) in cases {
        let mut writers = [(); 2].map(|()| writer_of(Compressor::Xz, &families()));
        change(&mut writers[0]);
        let cold = writers.each_mut().map(bytes_of);
        for (own, other) in [(0, 1), (1, 0)] {
            writers[own].set_reusable_image(&Image::from_bytes(cold[other].clone()).unwrap());
            assert!(bytes_of(&mut writers[own]) == cold[own], "{why}");
            let refused = writers[own].stats().reuse_refused;
            assert!(refused.is_some_and(|it| it.contains(why)), "{refused:?}, not {why}");
        }
    }
}

#[test]
#[cfg(feature = "zstd")]
fn a_level_is_a_setting() {
    let old = image_of(&mut writer_of(Compressor::Zstd, &families()));
    let mut writer = writer_of(Compressor::Zstd, &families());
    let level = CompressionOptions::Zstd(backhand::compression::Zstd { compression_level: 14 });
    writer.set_compressor(FilesystemCompressor::new(Compressor::Zstd, Some(level)).unwrap());
    writer.set_reusable_image(&old);
    bytes_of(&mut writer);
    assert_eq!(writer.stats().blocks_copied, 0);
}

#[test]
fn blocks_that_were_left_plain_by_choice_are_compressed() {
    let mut old = writer_of(Compressor::Gzip, &families());
    old.layout_mut().compress_data = false;
    let mut writer = writer_of(Compressor::Gzip, &families());
    let cold = bytes_of(&mut writer);
    writer.set_reusable_image(&image_of(&mut old));
    assert!(bytes_of(&mut writer) == cold);
    assert_eq!(
        writer.stats().blocks_copied,
        u64::from(writer.written_superblock().unwrap().frag_count)
    );
}

#[test]
fn damage_is_never_copied() {
    // Neither of these has a checksum, so only the content can show the damage.
    for compressor in [Compressor::Lz4, Compressor::Lzo] {
        let mut writer = writer_of(compressor, &families());
        let cold = bytes_of(&mut writer);
        for position in (200..writer.written_superblock().unwrap().bytes_used).step_by(4999) {
            let mut damaged = cold.clone();
            damaged[position as usize] ^= 0x10;
            let Ok(old) = Image::from_bytes(damaged) else { continue };
            writer.set_reusable_image(&old);
            let wanted = describe(&Image::from_bytes(cold.clone()).unwrap());
            assert_same(&describe(&image_of(&mut writer)), &wanted);
        }
    }
}
