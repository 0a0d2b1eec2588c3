//! `FilesystemWriter`: layout, options, refusals, and what an edit keeps.

use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex};

use backhand::compression::{CompressionOptions, Compressor, Gzip, Lz4, Lzo, Xz};
use backhand::{BackhandError, FilesystemCompressor, FilesystemWriter, Image, NodeHeader};

use crate::support::*;

fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    haystack.windows(needle.len()).any(|window| window == needle)
}

#[test]
fn equal_content_is_stored_once() {
    let size = |deduplicate| {
        let mut writer = writer_with(Compressor::Lz4, 4096);
        writer.layout_mut().deduplicate = deduplicate;
        for copy in 0..10 {
            writer.push_file(&noise(1, 20_000)[..], format!("large{copy}"), FILE).unwrap();
            writer.push_file(&noise(2, 3000)[..], format!("small{copy}"), FILE).unwrap();
        }
        (image_of(&mut writer).superblock().bytes_used / 23_000, writer.stats().duplicate_files)
    };
    assert_eq!([size(true), size(false)], [(1, 18), (10, 0)]);
}

#[test]
#[cfg_attr(windows, ignore = "holes of the host are read as zeros there, which takes minutes")]
fn a_sparse_host_file_beyond_4_gib_takes_no_room() {
    use std::io::{Seek, SeekFrom, Write};
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"start").unwrap();
    file.seek(SeekFrom::Start(5 << 30)).unwrap();
    file.write_all(b"end").unwrap();
    let mut writer = writer_with(Compressor::Gzip, 1 << 20);
    writer.push_file_from_path(file.path(), "huge", FILE).unwrap();
    let bytes = bytes_of(&mut writer);
    assert_eq!(bytes.len(), 4096);
    let mut reader = verified(bytes).open_file("huge").unwrap();
    let mut end = Vec::new();
    reader.seek(SeekFrom::Start((5 << 30) - 2)).unwrap();
    reader.read_to_end(&mut end).unwrap();
    assert_eq!(end, b"\0\0end");
}

#[test]
fn content_beyond_the_spools_memory_comes_back() {
    let mut writer = writer_with(Compressor::Lz4, 1 << 20);
    let piece = noise(1, 1_000_003);
    let content = |number: usize| [&number.to_le_bytes()[..], &piece].concat();
    (0..20).for_each(|number| {
        writer.push_file(&content(number)[..], number.to_string(), FILE).unwrap()
    });
    let image = image_of(&mut writer);
    assert!((0..20).all(|number| image.read(number.to_string()).unwrap() == content(number)));
}

#[test]
fn a_directory_of_long_names_and_distant_links_is_indexed() {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.push_dir("many", DIR).unwrap();
    let name =
        |number: u32| format!("many/{number:0width$}", width = if number < 2000 { 256 } else { 5 });
    (0..34_000).for_each(|number| writer.push_fifo(name(number), FILE).unwrap());
    // Its inode number is more than an `i16` away from its neighbours'.
    writer.push_hard_link(name(0), "many/33998-link").unwrap();
    let image = Image::from_bytes(bytes_of(&mut writer)).unwrap();
    assert!((0..34_000).step_by(97).all(|number| image.exists(name(number)).unwrap()));
    assert_eq!(image.metadata("many/33998-link").unwrap(), image.metadata(name(0)).unwrap());
    assert_eq!(image.read_dir("many").unwrap().count(), 34_001);
}

#[test]
fn options_are_stored_and_read_back() {
    let mut xz = Xz::default();
    let mut lz4 = Lz4::default();
    (xz.filters, xz.lzma.dictionary_size, xz.lzma.lc, xz.lzma.lp) = (0xff, Some(12288), 0, 2);
    lz4.high_compression = true;
    for options in [
        CompressionOptions::Gzip(Gzip {
            compression_level: 3,
            window_size: 9,
            strategies: 0b11101,
        }),
        CompressionOptions::Lzo(Lzo { algorithm: 1, compression_level: 0 }),
        CompressionOptions::Xz(xz),
        CompressionOptions::Lz4(lz4),
        #[cfg(feature = "zstd")]
        CompressionOptions::Zstd(backhand::compression::Zstd { compression_level: -5 }),
    ] {
        let mut writer = writer_with(Compressor::Gzip, 16384);
        writer.set_compressor(
            FilesystemCompressor::new(options.compressor(), Some(options)).unwrap(),
        );
        writer.push_file(&text(1, 40_000)[..], "file", FILE).unwrap();
        let image = image_of(&mut writer);
        assert_eq!(image.compression_options().unwrap(), options);
        assert_eq!(image.read("file").unwrap(), text(1, 40_000));
    }
    let level = Some(CompressionOptions::Gzip(Gzip { compression_level: 10, ..Gzip::default() }));
    assert!(FilesystemCompressor::new(Compressor::Gzip, level).is_err());
    assert!(FilesystemCompressor::new(Compressor::Xz, Some(CompressionOptions::Lz4(lz4))).is_err());
}

#[test]
fn the_best_branch_filter_is_kept() {
    // x86 calls to one address, which the filter turns into equal bytes.
    let call = |at: i32| [&[0xe8][..], &(0x1000 - at * 8).to_le_bytes(), &[0x90; 3]].concat();
    let code: Vec<u8> = (0..16_000).flat_map(call).collect();
    let size = |filters| {
        let mut writer = FilesystemWriter::default();
        let mut xz = Xz::default();
        xz.filters = filters;
        writer.set_compressor(
            FilesystemCompressor::new(Compressor::Xz, Some(CompressionOptions::Xz(xz))).unwrap(),
        );
        writer.push_file(&code[..], "code", FILE).unwrap();
        image_of(&mut writer).superblock().bytes_used
    };
    assert!(size(0b1001) * 2 < size(0b1000) && size(0b1000) <= size(0) + 10);
}

#[test]
fn bad_values_are_refused_by_path() {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.push_file(io::empty(), "file", FILE).unwrap();
    writer.push_dir_all("a/b", DIR).unwrap();
    let message = |outcome: Result<(), BackhandError>| outcome.unwrap_err().to_string();
    assert_eq!(message(writer.push_dir("file", DIR)), "file: already exists in the image");
    assert_eq!(message(writer.push_dir("file/x", DIR)), "file/x: not a directory");
    assert_eq!(
        message(writer.push_dir("no/x", DIR)),
        "no/: no such file or directory in the image"
    );
    assert!(message(writer.push_dir("n".repeat(257), DIR)).ends_with("longer than 256 bytes"));
    assert!(message(writer.push_symlink("t".repeat(4096), "link", FILE)).starts_with("link: "));
    assert!(message(writer.set_xattr("file", "system.posix_acl_access", "")).starts_with("file: "));
    assert!(message(writer.push_hard_link("a", "c")).contains("directory"));
    assert!(message(writer.rename("a", "a/b/c")).contains("into itself"));
    assert!(message(writer.remove("/")).contains("root"));
    assert_eq!(message(writer.replace_file("a", io::empty())), "a: not a regular file");
    assert_eq!(describe(&image_of(&mut writer)).len(), 4);

    for uid in 1..=65535 {
        writer.push_fifo(format!("p{uid:05}"), NodeHeader { uid, ..FILE }).unwrap();
    }
    assert!(write_error(&mut writer).starts_with("/p65535: id 65535 is one too many"));
    writer.remove("p65535").unwrap();
    assert_eq!(image_of(&mut writer).superblock().id_count, 65535);
    writer.set_block_size(5000);
    assert!(write_error(&mut writer).contains("invalid block size 5000"));
}

#[test]
fn a_source_that_changed_leaves_the_old_output() {
    let scratch = tempfile::tempdir().unwrap();
    let source = scratch.path().join("source");
    let output = scratch.path().join("output");
    std::fs::write(&source, "before").unwrap();
    std::fs::write(&output, "old").unwrap();
    let mut writer = FilesystemWriter::default();
    writer.push_file_from_path(&source, "file", FILE).unwrap();
    std::fs::write(&source, "afterwards").unwrap();
    let error = writer.write_to_path(&output).unwrap_err();
    assert_eq!((error.path(), error.to_string().contains("changed")), (Some(&*source), true));
    assert_eq!(std::fs::read(&output).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 2);
}

#[test]
fn offset_padding_streaming_priority_and_progress() {
    let mut writer = writer_with(Compressor::Gzip, 4096);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let first = noise(1, 300_000);
    let second = noise(2, 8192);
    writer.push_file(&first[..], "a", FILE).unwrap();
    writer.push_file(&second[..], "b", FILE).unwrap();
    writer.entry_mut("b").unwrap().set_priority(5);
    writer.set_kib_padding(64);
    let log = seen.clone();
    writer
        .on_progress(move |stats| log.lock().unwrap().push((stats.done_bytes, stats.total_bytes)));
    let mut out = Cursor::new(vec![7; 10]);
    assert_eq!(writer.write_with_offset(&mut out, 10).unwrap().1, 5 << 16);
    let bytes = out.into_inner();
    assert!(bytes[..10] == [7; 10] && bytes[10 + 96..].starts_with(&second));
    let seen = seen.lock().unwrap().clone();
    assert!(seen.len() > 2 && seen.is_sorted() && seen.last() == Some(&(308_192, 308_192)));

    let mut streamed = Vec::new();
    writer.write_streamed(&mut streamed).unwrap();
    let image = Image::from_bytes(streamed).unwrap();
    assert!(image.is_streamed() && image.read("a").unwrap() == first);
}

#[test]
fn removed_content_is_gone_and_its_neighbours_stay() {
    let mut writer = writer_with(Compressor::Gzip, 4096);
    let files = [
        ("a", 1, 500),
        ("secret", 2, 500),
        ("shared", 3, 9000),
        ("twin", 3, 9000),
        ("vault", 4, 9000),
        ("z", 5, 4000),
    ];
    for (name, seed, len) in files {
        writer
            .push_file(&noise(seed, len)[..], name, NodeHeader { uid: seed as u32, ..FILE })
            .unwrap();
    }
    writer.push_hard_link("vault", "vault-link").unwrap();
    let before = bytes_of(&mut writer);
    let mut edit = FilesystemWriter::from_image(&verified(before.clone())).unwrap();
    edit.remove("secret").unwrap();
    edit.remove("shared").unwrap();
    edit.replace_file("vault", &b"empty"[..]).unwrap();
    let after = bytes_of(&mut edit);
    for seed in [2, 4] {
        assert!(contains(&before, &noise(seed, 64)) && !contains(&after, &noise(seed, 64)));
    }
    assert_eq!((edit.stats().blocks_copied, edit.stats().blocks_encoded), (4, 1));
    let image = verified(after);
    assert_eq!((image.superblock().id_count, image.superblock().frag_count), (5, 2));
    assert_eq!(image.read("vault-link").unwrap(), b"empty");
    for (name, seed, len) in [files[0], files[3], files[5]] {
        assert_eq!(image.read(name).unwrap(), noise(seed, len));
    }
}

#[cfg(feature = "parallel")]
#[test]
fn a_borrowed_pool_gives_the_same_bytes_even_from_within() {
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let mut writer = writer_with(Compressor::Gzip, 4096);
    writer.push_file(&text(1, 900_000)[..], "file", FILE).unwrap();
    let wanted = bytes_of(&mut writer);
    writer.set_parallelism(backhand::Parallelism::pool(pool.clone()));
    assert!(bytes_of(&mut writer) == wanted && pool.install(|| bytes_of(&mut writer)) == wanted);
}

#[test]
fn a_file_of_the_host_replaces_content_and_nothing_else() {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    let source = tempfile::NamedTempFile::new();
    let source = source.unwrap();
    std::fs::write(&source, "new").unwrap();
    writer.push_file(&b"old"[..], "file", FILE).unwrap();
    writer.push_file(&b"old"[..], "other", FILE).unwrap();
    writer.replace_content_from(&source, "file").unwrap();
    #[allow(deprecated, reason = "it is released, and has to keep working")]
    writer.replace_file_from_path("other", &source).unwrap();
    let image = image_of(&mut writer);
    assert_eq!(image.read("file").unwrap(), b"new");
    assert_eq!(image.read("other").unwrap(), b"new");
    assert_eq!(image.metadata("file").unwrap().header(), FILE);
}
