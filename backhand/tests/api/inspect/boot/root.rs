//! U-Boot takes the inode whose number is the superblock's count for the root.

use backhand::compression::Compressor;
use backhand::{FilesystemWriter, Image};

use super::super::patch::{INODE_COUNT, NUMBER, Patched, plain_writer, sample};
use super::cases::craft::{Craft, dir, file};
use crate::support::{DIR, FILE};

/// Reads the numbers from the bytes, so as not to rely on `verify`.
#[track_caller]
fn written_with_the_root_highest(writer: &mut FilesystemWriter) -> Image<'static> {
    writer.layout_mut().compress_inodes = false;
    let written = Patched::of(writer);
    let image = Image::from_bytes(written.bytes.clone()).unwrap();
    let count = written.get(INODE_COUNT, 4);
    for entry in image.walk().map(Result::unwrap) {
        let number = written.get(written.inode(entry.path().to_str().unwrap()) + NUMBER, 4);
        let is_right = if entry.depth() == 0 { number == count } else { number < count };
        assert!(is_right, "{:?} is inode {number} of {count}", entry.path());
    }
    image
}

#[test]
fn the_root_has_the_highest_number_in_a_created_image() {
    written_with_the_root_highest(&mut plain_writer(Compressor::Gzip));
    written_with_the_root_highest(&mut sample());
}

#[test]
#[cfg(unix)]
fn the_root_has_the_highest_number_after_an_edit() {
    let image = written_with_the_root_highest(&mut sample());
    let mut editor = backhand::Editor::new(&image).unwrap();
    editor.remove("file-a").unwrap();
    editor.remove("empty").unwrap();
    written_with_the_root_highest(editor.writer_mut());
    editor.create_dir_all("new/deep/er").unwrap();
    editor.rename("folder", "new/deep/er/folder").unwrap();
    editor.hard_link("block", "zz-link").unwrap();
    written_with_the_root_highest(editor.writer_mut());
}

#[test]
fn the_root_has_the_highest_number_after_appending_even_if_it_had_not_before() {
    let root_first = Craft::new(dir([("old", file("old").numbered(2))]).numbered(1)).build();
    let ours = written_with_the_root_highest(&mut sample());
    for image in [ours, Image::from_bytes(root_first).unwrap()] {
        let mut writer = FilesystemWriter::from_image(&image).unwrap();
        writer.push_dir("zz", DIR).unwrap();
        writer.push_file(&b"new"[..], "zz/new", FILE).unwrap();
        written_with_the_root_highest(&mut writer);
    }
}
