//! Each long operation ends when it is cancelled, and leaves nothing half-written.

use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};

use backhand::compression::Compressor;
use backhand::inspect::{DiffOptions, VerifyOptions};
use backhand::{BackhandError, Cancellation, Editor, FileContent, Firmware, OpenOptions, ReadAt};

use crate::support::{FILE, image_of, text, writer_with};

#[track_caller]
fn assert_cancelled<T>(result: Result<T, BackhandError>) {
    let error = result.map(drop).unwrap_err();
    assert!(matches!(error.cause(), BackhandError::Cancelled), "{error}");
}

/// A terabyte of zeros, during which the user gives up.
struct Endless {
    cancellation: Cancellation,
    served: AtomicUsize,
}

impl Endless {
    fn new(cancellation: &Cancellation) -> Self {
        Self { cancellation: cancellation.clone(), served: AtomicUsize::new(0) }
    }
}

impl ReadAt for Endless {
    fn read_at(&self, buffer: &mut [u8], _: u64) -> io::Result<usize> {
        let served = self.served.fetch_add(buffer.len(), Ordering::Relaxed);
        assert!(served < 256 << 20, "it is still being read");
        if served > 1 << 20 {
            self.cancellation.cancel();
        }
        buffer.fill(0);
        Ok(buffer.len())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(1 << 40)
    }
}

impl Read for Endless {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_at(buffer, 0)
    }
}

#[test]
fn the_search_for_a_filesystem_ends() {
    let cancellation = Cancellation::new();
    let options = OpenOptions::new().cancellation(&cancellation);
    assert_cancelled(options.open_source(Endless::new(&cancellation)));
}

#[test]
fn reading_a_file_that_is_added_ends() {
    let cancellation = Cancellation::new();
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.set_cancellation(&cancellation);
    assert_cancelled(writer.push_file(Endless::new(&cancellation), "file", FILE));
}

#[test]
fn saving_ends_and_leaves_no_file() {
    let contents: [fn(Endless) -> FileContent<'static>; 2] = [
        |endless| FileContent::from_source(endless).unwrap(),
        |mut endless| FileContent::produced_by(move |out| io::copy(&mut endless, out).map(drop)),
    ];
    for content in contents {
        let directory = tempfile::tempdir().unwrap();
        let cancellation = Cancellation::new();
        let mut editor = Editor::empty();
        editor.writer_mut().set_cancellation(&cancellation);
        editor.write_file("/file", content(Endless::new(&cancellation))).unwrap();
        assert_cancelled(editor.save(directory.path().join("new")));
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn every_operation_on_an_image_ends() {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.push_file(&text(1, 100_000)[..], "file", FILE).unwrap();
    let cancellation = Cancellation::new();
    let image = image_of(&mut writer).with_cancellation(&cancellation);
    let firmware = Firmware::new(&image).unwrap();
    cancellation.cancel();
    assert_cancelled(image.read("file"));
    assert_cancelled(image.verify(&VerifyOptions::default()));
    assert_cancelled(image.diff(&image, &DiffOptions::default()));
    assert_cancelled(Editor::new(&image));
    assert_cancelled(firmware.wrap(&image, io::Cursor::new(Vec::new())));
    #[cfg(unix)]
    {
        let directory = tempfile::tempdir().unwrap();
        assert_cancelled(image.extract(directory.path().join("extracted")));
        assert!(!directory.path().join("extracted/file").exists());
    }
}
