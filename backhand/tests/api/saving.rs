//! Writing to the file that an image came from, and reading a file that changes.

use std::fs;
use std::io::Write;

use backhand::{BackhandError, Cancellation, FilesystemWriter, Image};

use crate::support::*;

fn copy_of_an_image() -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, fs::read(asset("gzip.sqfs")).unwrap()).unwrap();
    path
}

#[test]
fn the_later_of_two_edits_does_not_undo_the_earlier() {
    let path = copy_of_an_image();
    let edit = |name| {
        let mut writer = FilesystemWriter::from_image(&Image::open(&path).unwrap()).unwrap();
        writer.push_dir(name, DIR).unwrap();
        writer
    };
    let mut earlier = edit("earlier");
    let mut later = edit("later");
    earlier.write_to_path(&path).unwrap();
    let error = later.write_to_path(&path).unwrap_err();
    assert!(error.to_string().contains("written it meanwhile"), "{error}");
    earlier.push_dir("again", DIR).unwrap();
    earlier.write_to_path(&path).unwrap();
    let image = Image::open(&path).unwrap();
    assert_eq!(
        ["earlier", "again", "later"].map(|it| image.exists(it).unwrap()),
        [true, true, false]
    );
}

#[test]
fn an_image_whose_file_has_changed_gives_no_content() {
    let path = copy_of_an_image();
    let image = Image::open(&path).unwrap();
    fs::File::options().append(true).open(&path).unwrap().write_all(b"more").unwrap();
    let error = image.read("data/blocks").unwrap_err();
    assert!(matches!(error.cause(), BackhandError::InputChanged { .. }), "{error}");
}

#[test]
fn a_cancelled_write_leaves_the_file_as_it_was() {
    let path = copy_of_an_image();
    let cancellation = Cancellation::new();
    let before = fs::read(&path).unwrap();
    let mut writer = FilesystemWriter::default();
    writer.push_file(&noise(1, 3 << 20)[..], "large", FILE).unwrap();
    writer.set_cancellation(&cancellation);
    writer.on_progress(move |_| cancellation.cancel());
    let error = writer.write_to_path(&path).unwrap_err();
    assert!(matches!(error.cause(), BackhandError::Cancelled), "{error}");
    assert!(fs::read(&path).unwrap() == before);
}
