//! Files that are mostly holes.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use backhand::compression::Compressor;
use backhand::inspect::{DiffOptions, DiffStatus};
use backhand::{Editor, Image, Limits, OpenOptions, Parallelism};

use crate::support::*;

const LEN: u64 = 64 << 20;
const MIDDLE: u64 = LEN / 2;

/// Zeros, but for a word at each of `offsets`.
fn write_sparse(path: &Path, offsets: &[u64]) {
    let file = File::create(path).unwrap();
    file.set_len(LEN).unwrap();
    offsets.iter().for_each(|offset| file.write_all_at(b"word", *offset).unwrap());
}

/// It may yield far less content than the file has zeros.
fn sparse_image(name: &str, block_size: u32, offsets: &[u64]) -> Image<'static> {
    let source = tempfile::NamedTempFile::new().unwrap();
    write_sparse(source.path(), offsets);
    let mut writer = writer_with(Compressor::Lz4, block_size);
    writer.push_file_from_path(source.path(), name, FILE).unwrap();
    let mut limits = Limits::default();
    limits.max_output_bytes = Some(LEN / 8);
    OpenOptions::new().limits(limits).open_source(bytes_of(&mut writer)).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn comparing_with_the_host_skips_the_holes_that_both_have() {
    let read_by_this_thread = || -> u64 {
        let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    let image = sparse_image("a", 128 << 10, &[MIDDLE]);
    let source = tempfile::NamedTempFile::new().unwrap();
    let cases: [&[u64]; 5] = [&[MIDDLE], &[], &[0, MIDDLE], &[MIDDLE, LEN - 4], &[MIDDLE + 1]];
    for offsets in cases {
        write_sparse(source.path(), offsets);
        let mut editor = Editor::new(&image).unwrap();
        editor.writer_mut().set_parallelism(Parallelism::threads(1));
        let before = read_by_this_thread();
        editor.put(source.path(), "/a").unwrap();
        let read = read_by_this_thread() - before;
        assert!(read < 1 << 20, "{read} bytes for {offsets:?}");

        let put = Image::from_bytes(bytes_of(editor.writer_mut())).unwrap();
        let wanted = sparse_image("a", 128 << 10, offsets);
        assert!(put.diff(&wanted, &DiffOptions::new().ignore_times(true)).unwrap().is_empty());
        assert_eq!(editor.changes().is_empty(), offsets == [MIDDLE]);
    }
}

#[test]
fn a_rename_is_found_without_hashing_holes() {
    // The word crosses the end of a small block, and lies within a large one.
    let offset = MIDDLE + 4094;
    let old = sparse_image("a", 4096, &[offset]);
    for (new_offset, is_renamed) in [(offset, true), (offset + 512, false), (offset + 1, false)] {
        let new = sparse_image("b", 128 << 10, &[new_offset]);
        let found = old.diff(&new, &DiffOptions::new().renames(true)).unwrap();
        assert_eq!(found.iter().any(|it| it.status() == DiffStatus::Renamed), is_renamed);
    }
}
