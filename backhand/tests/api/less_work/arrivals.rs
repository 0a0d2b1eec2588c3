//! Compressing an archive as it arrives.

use backhand::build::{BuildOptions, BuildSource};
use backhand::select::PathPattern;
use backhand::{ImportOptions, Layout, Parallelism};

use super::*;
use crate::archives::notation::tar;

fn archive_of(files: &Files) -> Vec<u8> {
    let members = files.iter().map(|(name, it)| format!("{name}={}", str::from_utf8(it).unwrap()));
    tar(&format!("./,d/,{}", members.collect::<Vec<_>>().join(",")))
}

/// In path order, with duplicates.
fn sorted_files() -> Files {
    let sizes = [0, 1, 700, 3000, BLOCK - 1, BLOCK, 2 * BLOCK + 9];
    let content = |it: usize| letters(it as u64 % 50 * 7 + it as u64 % 7, sizes[it % 7]);
    let repeated = (0..20).map(|it| (format!("d.{it:02}"), content(it)));
    (0..60).map(|it| (format!("d/{it:02}"), content(it))).chain(repeated).collect()
}

fn shuffled(mut files: Files) -> Files {
    files.sort_by_key(|(name, _)| crc32fast::hash(name.as_bytes()));
    files
}

fn options() -> BuildOptions {
    let mut options = BuildOptions::default();
    options.epoch = Some(1);
    options
}

fn build(writer: &mut FilesystemWriter, archive: &[u8], options: &BuildOptions) {
    writer.build(BuildSource::tar("archive", archive), options, |it| panic!("{it}")).unwrap();
}

/// The image from the plain spool.
fn expected(mut writer: FilesystemWriter, archive: &[u8]) -> Vec<u8> {
    writer.set_time(1);
    writer.import_tar(archive, "/", &ImportOptions::new()).unwrap();
    bytes_of(&mut writer)
}

#[test]
fn the_bytes_depend_on_neither_the_order_nor_the_threads() {
    let layouts: [fn(&mut Layout); 6] = [
        |_| {},
        |it| it.tail_ends = true,
        |it| it.fragments = false,
        |it| it.deduplicate = false,
        |it| it.compress_data = false,
        |it| it.compress_fragments = false,
    ];
    let archives = [sorted_files(), shuffled(sorted_files())].map(|it| archive_of(&it));
    for (compressor, change) in writable_compressors().into_iter().cycle().zip(layouts) {
        let fresh = || {
            let mut writer = writer_with(compressor, BLOCK as u32);
            change(writer.layout_mut());
            writer
        };
        let wanted = expected(fresh(), &archives[0]);
        for (archive, threads) in archives.iter().zip([1, 3]) {
            let mut writer = fresh();
            writer.set_parallelism(Parallelism::threads(threads));
            build(&mut writer, archive, &options());
            assert!(bytes_of(&mut writer) == wanted, "{compressor}");
        }
    }
}

#[test]
fn each_byte_is_compressed_once_and_a_sorted_archive_before_it_ends() {
    let codec = Nibbles::default();
    let fresh = || {
        let mut writer = writer_with(Compressor::Gzip, BLOCK as u32);
        writer.set_kind(codec.kind());
        writer.layout_mut().tail_ends = true;
        writer
    };
    expected(fresh(), &archive_of(&sorted_files()));
    let (once, _) = codec.take();
    let encoded_in_each_phase = |files: &Files| {
        let mut writer = fresh();
        build(&mut writer, &archive_of(files), &options());
        let (arriving, _) = codec.take();
        bytes_of(&mut writer);
        (arriving, codec.take().0)
    };
    assert_eq!(encoded_in_each_phase(&sorted_files()), (once, 0));
    let (arriving, afterwards) = encoded_in_each_phase(&shuffled(sorted_files()));
    assert!(arriving > once / 2 && arriving + afterwards <= once + 2 * BLOCK);
}

#[test]
fn an_archive_whose_image_fits_in_memory_needs_no_temporary_file() {
    let content = |it: usize, len: usize| format!("{it:x<64}").repeat(len / 64).into_bytes();
    let small = (0..2000).map(|it| (format!("d/{it:04}"), content(it, 10_000)));
    let large = (0..20).map(|it| (format!("large{it:02}"), content(it, 1 << 20)));
    let archive = archive_of(&shuffled(small.chain(large).collect()));
    let mut writer = writer_with(Compressor::Lz4, 128 << 10);
    writer.set_spool_directory("/no/such/directory");
    build(&mut writer, &archive, &options());
    assert!(bytes_of(&mut writer) == expected(writer_with(Compressor::Lz4, 128 << 10), &archive));
}

#[test]
fn settings_may_change_after_the_build() {
    let archive = archive_of(&sorted_files());
    let mut writer = writer_with(Compressor::Xz, BLOCK as u32);
    build(&mut writer, &archive, &options());
    writer.set_compressor(backhand::FilesystemCompressor::new(Compressor::Gzip, None).unwrap());
    assert!(
        bytes_of(&mut writer) == expected(writer_with(Compressor::Gzip, BLOCK as u32), &archive)
    );
    writer.set_block_size(4096);
    assert!(bytes_of(&mut writer) == expected(writer_with(Compressor::Gzip, 4096), &archive));
}

#[test]
fn an_excluded_member_is_kept_for_its_hard_links_alone() {
    let codec = Nibbles::default();
    let [large, small] = [3 * BLOCK + 5, 90].map(|len| String::from_utf8(letters(1, len)).unwrap());
    let archive = tar(&format!("./,x/a={large},x/b={small},x/c=p{large},a=>x/a,b=>x/b"));
    let mut options = options();
    options.excludes.push(PathPattern::new("x"));
    let mut writer = writer_with(Compressor::Gzip, BLOCK as u32);
    writer.set_kind(codec.kind());
    build(&mut writer, &archive, &options);
    let bytes = bytes_of(&mut writer);
    assert_eq!(codec.take().0, large.len() + small.len());
    let image = backhand::OpenOptions::new().kind(codec.kind()).open_source(bytes).unwrap();
    assert!(
        image.read("a").unwrap() == large.as_bytes()
            && image.read("b").unwrap() == small.as_bytes()
    );
}

#[test]
fn an_earlier_image_serves_an_archive_too() {
    let archive = archive_of(&shuffled(sorted_files()));
    let cold = expected(writer_with(Compressor::Gzip, BLOCK as u32), &archive);
    let mut writer = writer_with(Compressor::Gzip, BLOCK as u32);
    writer.set_reusable_image(&verified(cold.clone()));
    build(&mut writer, &archive, &options());
    assert!(bytes_of(&mut writer) == cold);
    assert_eq!(writer.stats().blocks_encoded, 0);
}
