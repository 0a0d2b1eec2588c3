//! `Extractor`: filters, callbacks, the report, and what it leaves behind after damage.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::sync::Mutex;

use backhand::compression::Compressor;
use backhand::{Counts, Extractor, Image, OnError, Parallelism, ProblemKind};

use crate::support::*;

fn sample() -> Vec<u8> {
    let mut writer = writer_with(Compressor::Gzip, 4096);
    writer.push_dir_all("dir/sub", DIR).unwrap();
    writer.push_file(&text(1, 700_000)[..], "dir/large", FILE).unwrap();
    writer.push_hard_link("dir/large", "linked").unwrap();
    writer
        .push_file(&[text(2, 4096), vec![0; 1 << 20]].concat()[..], "dir/sub/holes", FILE)
        .unwrap();
    writer.push_file(&b"small"[..], "small", FILE).unwrap();
    writer.push_symlink("small", "symlink", FILE).unwrap();
    bytes_of(&mut writer)
}

#[test]
fn progress_ends_at_the_survey() {
    let image = verified(sample());
    for threads in [1, 2, 7] {
        let scratch = tempfile::tempdir().unwrap();
        let latest = Mutex::new(Counts::default());
        let mut extractor = Extractor::new(&image)
            .parallelism(Parallelism::threads(threads))
            .on_progress(|counts| *latest.lock().unwrap() = *counts);
        let totals = extractor.survey().unwrap();
        let report = extractor.extract(&scratch).unwrap();
        assert_eq!((report.created, *latest.lock().unwrap()), (totals, totals));
        assert_eq!(
            (totals.files, totals.directories, totals.hard_links, totals.entries()),
            (3, 3, 1, 8)
        );

        let at = |path| scratch.path().join(path);
        assert!(fs::read(at("linked")).unwrap() == text(1, 700_000));
        assert_eq!(at("linked").metadata().unwrap().nlink(), 2);
        let holes = at("dir/sub/holes").metadata().unwrap();
        assert!(holes.len() == 4096 + (1 << 20) && holes.blocks() < 200);
        assert_eq!(at("dir").metadata().unwrap().mtime(), i64::from(DIR.mtime));
    }
}

#[test]
fn tail_ends_come_out_when_the_cache_is_too_small_for_their_fragments() {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.layout_mut().tail_ends = true;
    let content =
        |number: usize| [text(number as u64, number * 1111), vec![0; number % 3 * 5000]].concat();
    (0..50).for_each(|it| writer.push_file(&content(it)[..], it.to_string(), FILE).unwrap());
    let image =
        backhand::OpenOptions::new().cache_size(0).open_source(bytes_of(&mut writer)).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    assert_eq!(image.extract(&scratch).unwrap().created, Extractor::new(&image).survey().unwrap());
    assert!(
        (0..50).all(|it| fs::read(scratch.path().join(it.to_string())).unwrap() == content(it))
    );
}

#[test]
fn a_filter_prunes_and_the_other_name_of_a_link_still_comes() {
    let scratch = tempfile::tempdir().unwrap();
    let mut seen = Vec::new();
    Extractor::new(&verified(sample()))
        .filter(|entry| entry.file_name() != std::ffi::OsStr::new("dir"))
        .on_entry(|entry| seen.push(entry.path().display().to_string()))
        .extract(&scratch)
        .unwrap();
    assert_eq!(seen, ["/", "/linked", "/small", "/symlink"]);
    assert_eq!(scratch.path().join("linked").metadata().unwrap().len(), 700_000);
    assert!(!scratch.path().join("dir").exists());
}

#[test]
fn links_in_the_destination_are_replaced_not_followed() {
    let scratch = tempfile::tempdir().unwrap();
    let image = verified(sample());
    let out = scratch.path().join("out");
    let outside = scratch.path().join("outside");
    [&out, &outside].into_iter().for_each(|path| fs::create_dir(path).unwrap());
    fs::write(outside.join("keep"), "keep").unwrap();
    symlink(&outside, out.join("dir")).unwrap();
    symlink(outside.join("keep"), out.join("small")).unwrap();
    fs::hard_link(outside.join("keep"), out.join("linked")).unwrap();
    assert_eq!(image.extract(&out).unwrap_err().io_kind(), std::io::ErrorKind::AlreadyExists);
    for _ in 0..2 {
        assert!(Extractor::new(&image).overwrite(true).extract(&out).unwrap().problems.is_empty());
    }
    assert_eq!(fs::read(out.join("small")).unwrap(), b"small");
    assert_eq!(fs::read_dir(out.join("dir")).unwrap().count(), 2);
    assert_eq!(
        (fs::read_dir(&outside).unwrap().count(), fs::read(outside.join("keep")).unwrap()),
        (1, b"keep".into())
    );
}

#[test]
fn a_bad_block_costs_its_file_and_leaves_no_part_of_it() {
    let mut bytes = sample();
    bytes[50_000] ^= 1;
    let image = Image::from_bytes(bytes).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let error = image.extract(scratch.path().join("stopped")).unwrap_err();
    assert_eq!(error.path(), Some(Path::new("/dir/large")));
    assert!(!scratch.path().join("stopped/dir/large").exists());

    let out = scratch.path().join("salvaged");
    fs::create_dir_all(out.join("dir")).unwrap();
    fs::write(out.join("dir/large"), "old").unwrap();
    let report =
        Extractor::new(&image).overwrite(true).on_error(OnError::Continue).extract(&out).unwrap();
    let lost: Vec<_> =
        report.problems.iter().map(|it| (it.path.to_str().unwrap(), it.kind)).collect();
    assert_eq!(lost, [("/dir/large", ProblemKind::Damaged), ("/linked", ProblemKind::Damaged)]);
    assert_eq!(fs::read(out.join("dir/large")).unwrap(), b"old");
    assert_eq!(fs::read_dir(out.join("dir")).unwrap().count(), 2);
    assert!(out.join("small").exists() && !out.join("linked").exists());
}

#[test]
fn a_survey_within_the_extraction_comes_before_anything_is_written() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../test-assets/firmware.bin");
    let image = Image::open(path).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let destination = scratch.path().join("out");
    let mut seen = None;
    let report = Extractor::new(&image)
        .parallelism(backhand::Parallelism::threads(3))
        .filter(|entry| entry.metadata().device().is_none())
        .on_survey(|counts| seen = Some((*counts, destination.exists())))
        .extract(&destination);
    assert_eq!(seen, Some((report.unwrap().created, false)));
}

#[test]
fn each_entry_gets_its_own_owner_and_mode_whatever_its_directory_hands_down() {
    use std::os::unix::fs::{PermissionsExt, chown};

    let scratch = tempfile::tempdir().unwrap();
    let own = scratch.path().metadata().unwrap();
    // New entries in `b` inherit its group, which only root can make a foreign one.
    let inheriting = scratch.path().join("b");
    fs::create_dir(&inheriting).unwrap();
    if own.uid() == 0 {
        chown(&inheriting, None, Some(4321)).unwrap();
    }
    fs::set_permissions(&inheriting, fs::Permissions::from_mode(0o2755)).unwrap();

    let mut writer = writer_with(Compressor::Gzip, 4096);
    let mut wanted = Vec::new();
    for directory in ["a", "b", "c"] {
        writer.push_dir_all(directory, DIR).unwrap();
        // Some share a creation mode, and the umask takes bits from others.
        for (number, mode) in [0o644, 0o644, 0o444, 0o666, 0o666, 0o755, 0o4755].iter().enumerate()
        {
            let path = format!("{directory}/{number}");
            let header = backhand::NodeHeader::new(*mode, own.uid(), own.gid(), 0);
            writer.push_file(path.as_bytes(), &path, header).unwrap();
            wanted.push((path, u32::from(*mode)));
        }
    }
    Extractor::new(&image_of(&mut writer)).overwrite(true).extract(&scratch).unwrap();
    for (path, mode) in wanted {
        let found = scratch.path().join(&path).metadata().unwrap();
        // Only root keeps set-id bits.
        let mode = if own.uid() == 0 { mode } else { mode & 0o777 };
        assert_eq!((found.mode() & 0o7777, found.gid()), (mode, own.gid()), "{path}");
    }
}
