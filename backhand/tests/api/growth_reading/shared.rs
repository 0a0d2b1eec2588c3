//! Content that has many names, as hard links or as duplicates.

use std::os::unix::fs::MetadataExt;

use backhand::compression::Compressor;
use backhand::edit::ChangeSet;
use backhand::inspect::{DiffOptions, DiffStatus, ListOptions};
use backhand::{DirectoryImage, Editor, Extractor, Image};
use sha2::{Digest, Sha256};

use super::Counted;
use crate::support::*;

const NAMES: usize = 30;

fn content() -> Vec<u8> {
    noise(1, 300_000)
}

fn image_bytes(directory: &str, block_size: u32, are_links: bool) -> Vec<u8> {
    let mut writer = writer_with(Compressor::Lz4, block_size);
    writer.push_dir(directory, DIR).unwrap();
    for number in 0..NAMES {
        let path = format!("{directory}/{number}");
        match are_links && number > 0 {
            true => writer.push_hard_link(format!("{directory}/0"), path).unwrap(),
            false => writer.push_file(&content()[..], path, FILE).unwrap(),
        }
    }
    bytes_of(&mut writer)
}

#[test]
fn a_hard_linked_file_is_read_once_for_all_its_names() {
    let bytes = image_bytes("d", 4096, true);
    let extracted = tempfile::tempdir().unwrap();
    Image::from_bytes(bytes.clone()).unwrap().extract(&extracted).unwrap();
    let empty = image_of(&mut writer_with(Compressor::Lz4, 4096));
    Counted::new(bytes).assert_read_at_most(
        2.5,
        &[
            ("sync", &|it| {
                let mut editor = Editor::new(it).unwrap();
                editor.sync(extracted.path().join("d"), "/d").unwrap();
                assert!(editor.changes().is_empty());
            }),
            ("directory", &|it| {
                DirectoryImage::read(&extracted, it, &Default::default()).unwrap();
            }),
            ("changes", &|it| {
                let directory = tempfile::tempdir().unwrap();
                let changes = ChangeSet::save(it, &empty, &directory, &DiffOptions::new()).unwrap();
                Editor::new(it).unwrap().apply_changes(&changes).unwrap();
            }),
        ],
    );
}

#[test]
fn duplicates_are_hashed_and_compared_once() {
    let [linked, moved] =
        ["d", "e"].map(|name| Image::from_bytes(image_bytes(name, 8192, name == "d")).unwrap());
    let digest: [u8; 32] = Sha256::digest(content()).into();
    Counted::new(image_bytes("d", 4096, false)).assert_read_at_most(
        1.5,
        &[
            ("sha256", &|it| {
                let check = |listed: backhand::inspect::ListedEntry| {
                    assert_eq!(listed.sha256, listed.entry.metadata().is_file().then_some(digest));
                    Ok(())
                };
                it.list(&ListOptions::new().sha256(true), check).unwrap();
            }),
            ("diff", &|it| {
                assert_eq!(it.diff(&linked, &DiffOptions::new()).unwrap().len(), NAMES - 1);
            }),
            ("renames", &|it| {
                let found = it.diff(&moved, &DiffOptions::new().renames(true)).unwrap();
                let renamed = found.iter().filter(|it| it.status() == DiffStatus::Renamed);
                assert_eq!(renamed.count(), NAMES + 1);
            }),
        ],
    );
}

/// A hole takes no room, so inodes of one length may name one block and still differ.
#[test]
fn files_that_only_begin_at_the_same_block_are_told_apart() {
    let block = noise(1, 32 << 10);
    let hole = vec![0; block.len()];
    let mut writer = writer_with(Compressor::Lz4, block.len() as u32);
    writer.layout_mut().compress_inodes = false;
    for name in ["a", "b"] {
        writer.push_file(&[&block[..], &hole].concat()[..], name, FILE).unwrap();
    }
    let mut bytes = bytes_of(&mut writer);
    let list = [(block.len() as u32 | 1 << 24).to_le_bytes(), [0; 4]].concat();
    let last_list = bytes.windows(8).rposition(|it| it == list).unwrap();
    bytes[last_list..][..8].rotate_left(4);

    let image = Image::from_bytes(bytes).unwrap();
    assert_ne!(image.read("a").unwrap(), image.read("b").unwrap());
    let check = |listed: backhand::inspect::ListedEntry| {
        if let Some(digest) = listed.sha256 {
            assert_eq!(digest[..], Sha256::digest(image.read(listed.entry.path())?)[..]);
        }
        Ok(())
    };
    image.list(&ListOptions::new().sha256(true), check).unwrap();
}

#[test]
fn extraction_does_not_hold_all_hard_links_until_its_end() {
    const LINKS: u64 = 40_100;
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.push_file(&b"content"[..], "a", FILE).unwrap();
    (0..LINKS).for_each(|number| writer.push_hard_link("a", format!("l{number}")).unwrap());
    writer.push_fifo("z", FILE).unwrap();
    let image = Image::from_bytes(bytes_of(&mut writer)).unwrap();

    let directory = tempfile::tempdir().unwrap();
    let names = || std::fs::metadata(directory.path().join("a")).map_or(0, |it| it.nlink());
    let mut names_at_last_entry = 0;
    let note = |entry: &backhand::DirEntry| {
        if entry.path_bytes() == b"/z" {
            names_at_last_entry = names();
        }
    };
    Extractor::new(&image).on_entry(note).extract(&directory).unwrap();
    assert!(names_at_last_entry > LINKS / 2, "{names_at_last_entry}");
    assert_eq!(names(), LINKS + 1);
}
