//! Every image in `test-assets/` against its manifest.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::unsquashfs;
use crate::support::*;

fn images_in(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(asset(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "sqfs" || it == "bin")).collect()
}

/// Extracts an image, and expects all of its manifest that this user may create.
fn check(image: &Path) {
    let scratch = scratch();
    let mut wanted = read_manifest(image);
    let complete = wanted.len();
    if !is_root() {
        let owner = fs::metadata(scratch.path()).unwrap();
        wanted.retain(|_, entry| !"bc".contains(entry.kind));
        for entry in wanted.values_mut() {
            (entry.uid, entry.gid) = (owner.uid(), owner.gid());
        }
    }
    let out = scratch.path().join("out");
    let status = if wanted.len() == complete { 0 } else { 2 };
    ours("unsquashfs").words("-q -d").arg(&out).arg(image).exits(status);

    let mut found = describe(&out);
    let lacks_times = image.to_string_lossy().contains("dialects/");
    for (path, entry) in &mut found {
        (entry.xattrs, entry.hard_link_to) = Default::default();
        let Some(wanted) = wanted.get_mut(path) else { continue };
        if lacks_times && wanted.mtime == 0 {
            entry.mtime = 0;
        }
        if !is_root() {
            (wanted.mode, entry.mode) = (wanted.mode & 0o1777, entry.mode & 0o1777);
        }
    }
    assert_same_tree(&wanted, &found);
}

#[test]
fn every_codec_and_layout_extracts_to_its_manifest() {
    let images = images_in("");
    assert!(images.len() >= 10);
    images.iter().for_each(|image| check(image));
}

#[test]
fn every_dialect_extracts_to_its_manifest() {
    let images = images_in("dialects");
    assert!(images.len() >= 9);
    images.iter().for_each(|image| check(image));
}

#[test]
fn xattrs_hard_links_and_holes_are_restored() {
    let scratch = scratch();
    unsquashfs(scratch.path(), "-d out", "gzip.sqfs").words("etc data").succeeds();
    let tree = describe(&scratch.path().join("out"));
    for (path, kind) in [("etc", "directory"), ("etc/passwd", "file")] {
        assert_eq!(tree[path].xattrs["user.kind"], kind.as_bytes());
        assert_eq!(tree[path].xattrs["user.shared"].len(), 300);
    }
    assert_eq!(tree["data/hard"].hard_link_to.as_deref(), Some("data/blocks"));
    let holes = fs::metadata(scratch.path().join("out/data/holes")).unwrap();
    assert!(holes.len() == 4 << 20 && holes.blocks() * 512 < 1 << 20);
}

#[test]
fn the_offset_is_announced_unless_it_was_given() {
    let scratch = scratch();
    let found = unsquashfs(scratch.path(), "-l", "firmware.bin").succeeds();
    let found = found.says("offset 30161, the only one");
    let given = unsquashfs(scratch.path(), "-l -o 0x75d1", "firmware.bin").succeeds();
    assert_eq!((given.stdout, given.stderr.as_str()), (found.stdout, ""));
    unsquashfs(scratch.path(), "-l -o 0", "firmware.bin").exits(1).says("not a SquashFS image");
}

#[test]
fn the_search_knows_every_vendors_magic() {
    let image = fs::read(asset("xz.sqfs")).unwrap();
    for magic in [b"hsqs", b"shsq", b"hsqt", b"zlqs"] {
        let input = [b"odd", &magic[..], &image[4..]].concat();
        ours("unsquashfs").words("-l -").stdin(input).succeeds().says("offset 3,");
    }
}

#[test]
fn further_filesystems_are_named() {
    let images = ["firmware.bin", "xz.sqfs"].map(|name| fs::read(asset(name)).unwrap());
    let outcome = ours("unsquashfs").words("-l -").stdin(images.concat()).succeeds();
    assert!(outcome.text().contains("squashfs-root/bin/busybox\n"));
    let outcome = outcome.says(&format!("another at {}", images[0].len()));
    assert!(!outcome.stderr.contains("failed"));
}

#[test]
fn a_kind_is_insisted_on_and_a_byte_order_is_not() {
    let scratch = scratch();
    let image = "dialects/v3.0-le-lzma4-hsqt-ddwrt-gen.bin";
    let run = |options| unsquashfs(scratch.path(), options, image);
    let detected = run("-lln").succeeds().stdout;
    assert_eq!(run("-lln --kind le_v3_0_hsqt_lzma4").succeeds().stdout, detected);
    assert_eq!(run("-lln -be").succeeds().stdout, detected);
    run("-lln --kind=be_v4_0").exits(1).says("not be_v4_0");
    assert!(run("-s").succeeds().text().starts_with("Found a valid little endian SQUASHFS 3:0"));
}
