//! Sizes and positions that do not fit in 32 bits. The files are mostly holes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use crate::support::*;

const GIB: u64 = 1 << 30;
const DATA: [u8; 512] = [b'x'; 512];

/// A member in GNU's sparse format: `len` bytes, of which only the last 512 are no hole.
fn sparse_archive(len: u64) -> Vec<u8> {
    let mut header = vec![0; 512];
    let mut put = |at: usize, bytes: &[u8]| header[at..][..bytes.len()].copy_from_slice(bytes);
    for (at, text) in [(0, "big"), (100, "0000644"), (148, "        S"), (257, "ustar  ")] {
        put(at, text.as_bytes());
    }
    for (at, number) in [(124, 512), (386, len - 512), (398, 512), (483, len)] {
        put(at, format!("{number:011o}").as_bytes());
    }
    let sum: u32 = header.iter().copied().map(u32::from).sum();
    header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    [&header[..], &DATA, &[0; 1024]].concat()
}

fn assert_ends_at(mut file: impl Read + Seek, len: u64) {
    let mut end = Vec::new();
    assert_eq!(file.seek(SeekFrom::End(-1024)).unwrap(), len - 1024);
    file.read_to_end(&mut end).unwrap();
    assert_eq!(end, [[0; 512], DATA].concat());
}

#[test]
fn a_file_of_five_gib_is_packed_edited_and_extracted() {
    let folder = Folder::new();
    let len = 5 * GIB + 4096;
    folder.run("sqfstar -comp lz4 -b 1M in").stdin(sparse_archive(len)).succeeds();
    folder.run("backhand edit in -o out --write /small text").succeeds();
    assert_ends_at(folder.image("out").open_file("big").unwrap(), len);
    folder.run("unsquashfs -q -d tree out").succeeds();
    assert_ends_at(File::open(folder.at("tree/big")).unwrap(), len);
    // Windows is not asked for holes, and would have all the zeros read.
    if cfg!(unix) {
        folder.run("mksquashfs tree again -comp lz4 -b 1M").succeeds();
        assert_ends_at(folder.image("again").open_file("big").unwrap(), len);
    }
}

#[test]
fn an_image_lies_beyond_four_gib() {
    let folder = Folder::new();
    folder.write("file", DATA);
    folder.run("mksquashfs file disk -comp lz4 -offset 5G").succeeds();
    assert!(folder.at("disk").metadata().unwrap().len() > 5 * GIB);
    assert_eq!(folder.run("sqfscat -offset 5G disk file").succeeds().stdout, DATA);
}
