//! Building from directories.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use backhand::compression::Compressor;

use super::Work;
use crate::support::{assert_same_tree, describe, sample_tree};

#[test]
fn every_kind_of_entry_comes_back_and_threads_change_nothing() {
    let work = Work::new();
    sample_tree(&work.at("tree"));
    let summary = work.run("mksquashfs", "tree out -repro -processors 1").succeeds().text();
    assert!(summary.contains("Number of hard-links 1\n"), "{summary}");
    let quiet = work.run("backhand", "mksquashfs tree again -repro -processors 7 -mem 1M -quiet");
    assert_eq!(quiet.succeeds().text(), "");
    assert!(fs::read(work.at("out")).unwrap() == fs::read(work.at("again")).unwrap());
    work.run("unsquashfs", "-d back out").succeeds();
    let mut wanted = describe(&work.at("tree"));
    if !rustix::process::geteuid().is_root() {
        // An ordinary user's extraction leaves out the set-id bits.
        wanted.values_mut().for_each(|entry| entry.mode &= !0o6000);
    }
    assert_same_tree(&wanted, &describe(&work.at("back")));
}

#[test]
fn the_image_does_not_pack_itself() {
    let work = Work::new();
    for _ in 0..2 {
        work.run("mksquashfs", ". out -noappend -e src/dir").succeeds();
        assert_eq!(work.paths(), "/src /src/a /src/b c");
    }
    work.run("mksquashfs", "out out -noappend").exits(1).says("both a source and the image");
}

#[test]
fn mistakes_are_named_and_leave_the_old_image() {
    let work = Work::new();
    work.write("out", "earlier");
    for (words, message) in [
        ("-action prune@true", "-action: actions are not implemented"),
        ("-recover file", "-recover: recovery files are not implemented"),
        ("-b 3K", "-b: '3K' is not a block size"),
        ("-comp brotli", "not one of gzip"),
        ("-Xbcj x86", "-Xbcj: not an option of gzip"),
        ("-comp xz -Xdict-size 1M", "more than the block size"),
        ("-comp xz -Xlc 4 -Xlp 1", "lc + lp"),
        ("-force-uid no-such-user", "no-such-user"),
        ("-root-mode u+q", "not a mode"),
        ("-all-time 4294967296", "2106"),
        ("-force-uid 2 -uid-gid-offset 4294967294", "past 32 bits"),
        ("-xattrs-add system.x=1", "cannot hold the xattr system.x"),
        ("-wildcards -e /a", "cannot start with /"),
        ("-tar", "the source must be -"),
        ("-stream", "both -stream and -"),
        ("--kind le_v2_1 -xattrs-add user.a=b", "cannot hold xattrs"),
        ("--kind le_v3_0 -comp xz", "cannot be compressed with xz"),
        ("-exit-on-error -e ./missing", "'./missing' does not exist"),
    ] {
        work.pack(words).exits(1).says(message);
    }
    work.pack("-mkfs-time 1").env("SOURCE_DATE_EPOCH", "2").exits(1).says("one or the other");
    work.pack("").env("SOURCE_DATE_EPOCH", "soon").exits(1).says("SOURCE_DATE_EPOCH: 'soon'");
    work.run("mksquashfs", "src missing out -noappend").exits(1).says("missing: No such file");
    work.run("mksquashfs", "src no/out").exits(1).says("no/out: its directory does not exist");
    work.run("mksquashfs", "src out").exits(1).says("cannot append to out: not a SquashFS");
    assert_eq!(fs::read(work.at("out")).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(work.at("")).unwrap().count(), 2);
}

#[test]
fn a_time_beyond_the_format_is_an_error_unless_it_is_replaced() {
    let work = Work::new();
    let file = File::options().write(true).open(work.at("src/dir/z")).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1 << 32)).unwrap();
    work.pack("").exits(1).says("src/dir/z: the time 4294967296");
    work.pack("-all-time 3").succeeds();
    work.pack("").env("SOURCE_DATE_EPOCH", "50").succeeds();
    assert_eq!(work.image().metadata("dir/z").unwrap().header().mtime, 50);
    assert_eq!(work.image().superblock().mod_time, 50);
}

#[test]
fn a_source_that_changes_during_the_build_is_an_error() {
    let work = Work::new();
    // Commands run between the scan and the reading.
    for change in ["echo more >> src/a", "rm src/a"] {
        work.pack("-p").arg(format!("trigger f 644 0 0 {change}")).exits(1).says("src/a: ");
        assert!(!work.at("out").exists());
    }
}

#[test]
fn too_many_ids_are_an_error_that_names_a_path() {
    let work = Work::new();
    let fifo = |n: u32| format!("p{n:05} i 600 {} {} f\n", 2 * n, 2 * n + 1);
    work.write("ids", (0..32_768).map(fifo).collect::<String>());
    work.pack("-all-root -pseudo-override -pf ids").exits(1).says("/p32767: ");
}

#[test]
fn kinds_choose_their_compressor() {
    let work = Work::new();
    for (kind, compressor) in [
        ("be_v4_0", Compressor::Gzip),
        ("le_v2_1", Compressor::Gzip),
        ("be_v3_0_lzma0", Compressor::Lzma),
    ] {
        work.pack("-no-xattrs --kind").arg(kind).succeeds();
        let image = work.image();
        assert_eq!((image.kind().to_string().as_str(), image.compressor()), (kind, compressor));
        assert_eq!(image.read("dir/z").unwrap(), b"src/dir/z");
    }
}

#[test]
fn a_fixed_stream_is_the_usual_image() {
    let work = Work::new();
    work.write("streamed", work.run("mksquashfs", "src - -stream -repro").succeeds().stdout);
    work.run("mksquashfs", "-fix streamed").succeeds();
    work.run("mksquashfs", "-fix streamed").exits(1).says("fixed already");
    work.pack("-repro").succeeds();
    assert!(fs::read(work.at("streamed")).unwrap() == fs::read(work.at("out")).unwrap());
}

#[test]
fn padding_offset_and_reports() {
    let work = Work::new();
    let printed = work.pack("-nopad -o 100 -quiet -percentage -info-file info").succeeds().text();
    assert!(printed.ends_with("100\n"), "{printed}");
    let len = fs::metadata(work.at("out")).unwrap().len();
    let image =
        backhand::OpenOptions::new().offset(100).open_source(File::open(work.at("out")).unwrap());
    assert_eq!(len, 100 + image.unwrap().superblock().bytes_used);
    let info = work.pack("-quiet -info").succeeds().text();
    assert!(info.contains("file /dir/z, uncompressed size 9 bytes\n"), "{info}");
    assert_eq!(info, fs::read_to_string(work.at("info")).unwrap());
    assert!(work.run("mksquashfs", "-comp xz -Xhelp").succeeds().text().contains("-Xbcj"));
}
