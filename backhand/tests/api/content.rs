//! Content that is made only when it is written, or that another image has.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use backhand::compression::Compressor;
use backhand::{Editor, FileContent, Image};

use crate::support::{DIR, FILE, assert_same, describe, image_of, text, writer_with};

#[test]
fn a_producer_runs_once_when_its_file_is_written() {
    let runs = AtomicUsize::new(0);
    let counted = || {
        FileContent::produced_by(|out| {
            runs.fetch_add(1, Ordering::Relaxed);
            out.write_all(&text(1, 300_000))
        })
    };
    let mut editor = Editor::empty();
    editor.write_file("/kept", counted()).unwrap();
    editor.write_file("/gone", counted()).unwrap();
    editor.hard_link("/kept", "/link").unwrap();
    editor.remove("/gone").unwrap();
    editor.write_file("/source", FileContent::from_source(text(2, 200_000)).unwrap()).unwrap();
    assert_eq!(runs.load(Ordering::Relaxed), 0);
    for _ in 0..2 {
        let image = image_of(editor.writer_mut());
        assert_eq!(image.read("/link").unwrap(), text(1, 300_000));
        assert_eq!(image.read("/source").unwrap(), text(2, 200_000));
    }
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

#[test]
fn a_failing_producer_is_named_and_leaves_no_file() {
    let directory = tempfile::tempdir().unwrap();
    let mut editor = Editor::empty();
    let failing = FileContent::produced_by(|_| Err(io::Error::other("the database is down")));
    editor.write_file("/etc/report", failing).unwrap();
    let message = editor.save(directory.path().join("new")).unwrap_err().to_string();
    assert_eq!(message, "/etc/report: the database is down");
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

fn donor() -> Image<'static> {
    let mut writer = writer_with(Compressor::Gzip, 4096);
    writer.push_dir("opt", DIR).unwrap();
    writer.push_file(&text(1, 40 * 4096 + 100)[..], "opt/tool", FILE).unwrap();
    writer.push_hard_link("opt/tool", "opt/alias").unwrap();
    writer.push_symlink("tool", "opt/link", FILE).unwrap();
    writer.set_xattr("opt/tool", "user.origin", "donor").unwrap();
    image_of(&mut writer)
}

#[test]
fn a_copy_takes_stored_blocks_only_where_the_settings_agree() {
    let donor = donor();
    let cases =
        [(Compressor::Gzip, 4096, 40), (Compressor::Gzip, 8192, 0), (Compressor::Lz4, 4096, 0)];
    for (compressor, block_size, copied) in cases {
        let mut editor = Editor::new(&image_of(&mut writer_with(compressor, block_size))).unwrap();
        editor.copy_from(&donor, "/", "/").unwrap();
        assert_same(&describe(&image_of(editor.writer_mut())), &describe(&donor));
        let stats = editor.writer().stats();
        assert!((copied..=copied + copied / 40).contains(&stats.blocks_copied), "{stats:?}");
    }
}

#[test]
fn a_copy_replaces_a_file_but_no_directory() {
    let donor = donor();
    let mut editor = Editor::empty();
    editor.write_file("/bin/tool", "old").unwrap();
    assert!(editor.copy_from(&donor, "/opt/tool", "/bin").is_err());
    assert!(editor.copy_from(&donor, "/opt/missing", "/bin/tool").is_err());
    editor.copy_from(&donor, "/opt/tool", "/bin/tool").unwrap();
    let image = image_of(editor.writer_mut());
    assert_eq!(image.read("/bin/tool").unwrap(), donor.read("/opt/tool").unwrap());
    assert_eq!(image.xattrs("/bin/tool").unwrap(), donor.xattrs("/opt/tool").unwrap());
}
