//! Images whose fragment blocks hold the files in another order than that of their paths.

use std::io::{Cursor, Read};

use backhand::compression::Compressor;
use backhand::edit::ChangeSet;
use backhand::inspect::{DiffOptions, ListOptions};
use backhand::select::{PathSelection, SelectOptions};
use backhand::{Editor, FilesystemWriter, Image, Limits, OpenOptions, Parallelism};

use super::Counted;
use crate::support::*;

const FILES: usize = 1500;
const FILE_LEN: usize = 8000;
const BLOCK_SIZE: u32 = 256 << 10;

/// Text that lz4 cannot shrink.
fn content(number: usize) -> Vec<u8> {
    noise(number as u64 + 1, FILE_LEN).iter().map(|byte| b'0' + byte % 64).collect()
}

fn path(number: usize) -> String {
    format!("d/{number:04}")
}

fn image_bytes(is_scattered: bool) -> Vec<u8> {
    let mut writer = writer_with(Compressor::Lz4, BLOCK_SIZE);
    writer.push_dir("d", DIR).unwrap();
    for number in 0..FILES {
        writer.push_file(&content(number)[..], path(number), FILE).unwrap();
        let priority = if is_scattered { number % 47 } else { 0 };
        writer.entry_mut(path(number)).unwrap().set_priority(priority as i16);
    }
    bytes_of(&mut writer)
}

fn tar_of(image: &Image<'_>) -> Vec<u8> {
    let mut archive = Vec::new();
    image.write_tar(&mut archive, &Default::default()).unwrap();
    archive
}

fn digests_of(image: &Image<'_>) -> Vec<Option<[u8; 32]>> {
    let mut digests = Vec::new();
    let note = |listed: backhand::inspect::ListedEntry| {
        digests.push(listed.sha256);
        Ok(())
    };
    image.list(&ListOptions::new().sha256(true), note).unwrap();
    digests
}

fn pseudo_file_of(image: &Image<'_>) -> Vec<u8> {
    let all = PathSelection::new(image, &SelectOptions::default()).unwrap();
    let mut text = Vec::new();
    image.write_pseudo_file(&mut text, &all, &Default::default(), Err).unwrap();
    text
}

fn rewritten(image: &Image<'static>, change: impl Fn(&mut FilesystemWriter)) -> Image<'static> {
    let mut writer = FilesystemWriter::from_image(image).unwrap();
    change(&mut writer);
    Image::from_bytes(bytes_of(&mut writer)).unwrap()
}

/// Reading a block for each file would come to 32 times the image.
#[test]
fn every_reader_decodes_a_fragment_block_a_few_times() {
    let sorted = Image::from_bytes(image_bytes(false)).unwrap();
    let moved = rewritten(&sorted, |it| it.rename("d", "e").unwrap());
    let empty = image_of(&mut writer_with(Compressor::Lz4, BLOCK_SIZE));
    let options = DiffOptions::new;
    Counted::new(image_bytes(true)).assert_read_at_most(
        5.0,
        &[
            ("tar", &|it| assert!(tar_of(it) == tar_of(&sorted))),
            ("sha256", &|it| assert!(digests_of(it) == digests_of(&sorted))),
            ("pseudo", &|it| assert!(pseudo_file_of(it) == pseudo_file_of(&sorted))),
            ("diff", &|it| assert!(it.diff(&sorted, &options()).unwrap().is_empty())),
            ("renames", &|it| {
                let found = it.diff(&moved, &options().renames(true)).unwrap();
                assert_eq!(found.iter().filter(|it| it.old.is_some()).count(), found.len());
            }),
            ("text", &|it| {
                let found = empty.diff(it, &options().text(true)).unwrap();
                assert_eq!(found.iter().filter(|it| it.patch.is_some()).count(), FILES);
            }),
            ("changes", &|it| {
                let directory = tempfile::tempdir().unwrap();
                let changes = ChangeSet::save(it, &empty, &directory, &options()).unwrap();
                Editor::new(it).unwrap().apply_changes(&changes).unwrap();
            }),
            ("reader", &|it| {
                for number in 0..FILES {
                    let mut read = Vec::new();
                    it.open_file(path(number)).unwrap().read_to_end(&mut read).unwrap();
                    assert!(read == content(number));
                }
            }),
            ("read_at", &|it| {
                for number in 0..FILES {
                    let mut part = [0; 100];
                    it.read_at(&it.metadata(path(number)).unwrap(), &mut part, 7).unwrap();
                    assert_eq!(part, content(number)[7..107]);
                }
            }),
            ("new block size", &|it| {
                let smaller = rewritten(it, |it| it.set_block_size(4096));
                assert!(smaller.diff(&sorted, &options()).unwrap().is_empty());
            }),
            ("extract after reading", &|it| {
                tar_of(it);
                let directory = tempfile::tempdir().unwrap();
                it.extract(&directory).unwrap();
                let read = |number| std::fs::read(directory.path().join(path(number))).unwrap();
                assert!((0..FILES).all(|number| read(number) == content(number)));
            }),
        ],
    );
}

#[test]
fn an_output_limit_that_fits_the_content_is_not_passed() {
    let mut limits = Limits::default();
    limits.max_output_bytes = Some((FILES * FILE_LEN) as u64 * 5 / 4);
    let image = OpenOptions::new().limits(limits).open_source(image_bytes(true)).unwrap();
    tar_of(&image);
    digests_of(&image);
    pseudo_file_of(&image);
    let mut writer = FilesystemWriter::from_image(&image).unwrap();
    writer.set_block_size(BLOCK_SIZE / 2);
    writer.write(Cursor::new(Vec::new())).unwrap();
}

#[test]
fn damaged_fragment_blocks_are_not_decoded_for_each_file() {
    let mut writer = writer_with(Compressor::Gzip, BLOCK_SIZE);
    writer.set_emit_compression_options(false);
    for number in 0..FILES {
        let name = format!("{number:04}");
        writer.push_file(&content(number)[..], &name, FILE).unwrap();
        writer.entry_mut(name).unwrap().set_priority((number % 47) as i16);
    }
    let mut bytes = bytes_of(&mut writer);
    let data_len = Image::from_bytes(bytes.clone()).unwrap().superblock().inode_table as usize;
    bytes[1000..data_len].iter_mut().step_by(1000).for_each(|byte| *byte ^= 0x55);
    let salvage = |image: &Image<'static>| {
        let mut copier = image.copier(Parallelism::threads(1));
        for entry in image.walk().skip(1).map(Result::unwrap) {
            let error = copier.copy(entry.metadata(), "", &mut std::io::sink()).unwrap_err();
            assert!(error.damage().is_some(), "{error}");
        }
    };
    Counted::new(bytes).assert_read_at_most(5.0, &[("copy", &salvage)]);
}
