//! Archives, read back by the importer.

use backhand::compression::Compressor::Gzip;
use backhand::inspect::{ListOptions, TarOptions};
use backhand::{FileType, Image, NodeHeader, Parallelism};

use super::{assert_exceeds, limited};
use crate::support::{DIR, FILE, assert_same, asset, describe, image_of, noise, text, writer_with};

fn archive(image: &Image, options: &TarOptions) -> Vec<u8> {
    let mut bytes = Vec::new();
    let report = image.write_tar(&mut bytes, options).unwrap();
    assert_eq!((report.bytes, bytes.len() % 10240), (bytes.len() as u64, 0));
    assert_eq!(report.entries as usize + report.sockets.len(), image.walk().count());
    bytes
}

fn assert_round_trip(image: &Image, options: &TarOptions) {
    let mut writer = writer_with(Gzip, 4096);
    writer.import_tar(&archive(image, options)[..], "/", &Default::default()).unwrap();
    let mut wanted = describe(image);
    let mut found = describe(&image_of(&mut writer));
    wanted.retain(|_, entry| entry.file_type != FileType::Socket);
    wanted.values_mut().chain(found.values_mut()).for_each(|entry| entry.xattrs.sort());
    assert_same(&found, &wanted);
}

#[test]
fn every_type_of_entry_comes_back() {
    for name in ["gzip.sqfs", "dialects/v3.0-le-lzma4-hsqt-ddwrt-gen.bin"] {
        let image = Image::open(asset(name)).unwrap();
        assert_round_trip(&image, &TarOptions::new());
        assert_round_trip(&image, &TarOptions::new().sparse(false));
    }
}

#[test]
fn what_a_plain_header_cannot_hold_comes_back() {
    let mut writer = writer_with(Gzip, 4096);
    let deep = ["d".repeat(255), "é".repeat(100)].join("/");
    writer.push_dir_all(&deep, DIR).unwrap();
    let ends_in_hole = [vec![0; 8192], text(1, 4096), vec![0; 5000]].concat();
    writer.push_file(&ends_in_hole[..], format!("{deep}/holes"), FILE).unwrap();
    writer.push_file(&[0; 9000][..], "all-hole", FILE).unwrap();
    writer.push_hard_link(format!("{deep}/holes"), "link").unwrap();
    writer.push_symlink("t".repeat(101), "n".repeat(98), FILE).unwrap();
    writer
        .push_fifo("n".repeat(99), NodeHeader::new(0o7777, 1 << 21, u32::MAX - 1, u32::MAX))
        .unwrap();
    writer.set_xattr("/", "user.a=b%3D", b"\0\n=\xff").unwrap();
    writer.set_xattr("link", "user.empty", b"").unwrap();
    writer.set_owner("/", 7, 8).unwrap();
    assert_round_trip(&image_of(&mut writer), &TarOptions::new());
}

#[test]
fn the_archive_does_not_depend_on_the_threads() {
    let mut writer = writer_with(Gzip, 4096);
    for number in 0..6 {
        writer.push_file(&noise(number, 400_001)[..], number.to_string(), FILE).unwrap();
    }
    let image = image_of(&mut writer);
    let [one, many] =
        [1, 5].map(|count| TarOptions::new().parallelism(Parallelism::threads(count)));
    assert!(archive(&image, &one) == archive(&image, &many));
    assert_round_trip(&image, &many);
}

#[test]
fn holes_count_against_the_limit_only_where_they_are_expanded() {
    let bytes = std::fs::read(asset("gzip.sqfs")).unwrap();
    let image = limited(&bytes, |it| it.max_output_bytes = Some(1 << 20));
    assert!(archive(&image, &TarOptions::new()).len() < 300_000);
    assert_exceeds(
        image.write_tar(std::io::sink(), &TarOptions::new().sparse(false)),
        "max-output",
    );
    assert_exceeds(image.list(&ListOptions::new().sha256(true), |_| Ok(())), "max-output");
}

#[test]
fn a_sink_that_fills_up_is_an_error() {
    let image = Image::open(asset("gzip.sqfs")).unwrap();
    let len = archive(&image, &TarOptions::new()).len();
    for room in [0, 600, len / 2, len - 1] {
        assert!(image.write_tar(&mut vec![0; room][..], &TarOptions::new()).is_err(), "{room}");
    }
}
