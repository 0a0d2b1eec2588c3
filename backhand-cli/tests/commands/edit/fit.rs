//! `--fit` and `--smallest`.

use std::path::PathBuf;

use backhand::Image;

use crate::support::*;

/// With `in`, an image of real text in the quick form of lz4, and its unpacked copy `work`.
fn desk() -> (Desk, u64) {
    let desk = Desk::with(asset("gzip.sqfs"));
    let text = include_str!("../inspect.rs");
    (0..9).for_each(|it| desk.write(&format!("src/{it}"), text.replace('e', &it.to_string())));
    desk.backhand("mksquashfs src in -noappend -comp lz4 -b 8K -nopad").succeeds();
    desk.backhand("unpack in work").succeeds();
    desk.write("work/root/new", "new\n");
    let len = desk.read("in").len() as u64;
    (desk, len)
}

#[test]
fn an_edit_and_a_pack_make_room() {
    let (desk, len) = desk();
    for (job, status) in [("edit in --put new /new -o out", 1), ("pack work out", 2)] {
        let limited = || desk.backhand(job).words(&format!("--max-size {len}"));
        limited().exits(status).says("too large").says("--fit");
        assert!(limited().arg("--fit").succeeds().text().contains("1 of them compressed harder"));
        let fitted_len = desk.read("out").len();
        assert!(fitted_len as u64 <= len);
        assert_eq!(desk.image("out").read("new").unwrap(), b"new\n");
        let fitted = desk.tree("out");
        desk.backhand(job).arg("--smallest").succeeds();
        assert!(desk.read("out").len() < fitted_len);
        assert_eq!(desk.tree("out"), fitted);
    }
}

#[test]
fn what_cannot_fit_gets_advice_and_no_output() {
    let (desk, len) = desk();
    let edit = desk.backhand(&format!("edit in -o out --fit --max-size {}", len / 2));
    edit.exits(1).says("even at its smallest").says("the largest files").says("a block size of");
    assert!(!desk.at("out").exists());
}

#[test]
#[ignore = "slow unless the library is optimised"]
fn the_smallest_keeps_the_content_and_the_settings_of_every_dialect() {
    let paths = ["", "dialects"].map(|it| std::fs::read_dir(asset(it)).unwrap());
    let paths = paths.into_iter().flatten().map(|entry| entry.unwrap().path());
    let is_image = |it: &PathBuf| it.extension().is_some_and(|it| it == "bin" || it == "sqfs");
    let is_writable = |it: &PathBuf| Image::open(it).unwrap().superblock().version_major > 1;
    let images: Vec<_> = paths.filter(is_image).filter(is_writable).collect();
    assert!(images.len() > 15);
    for path in images {
        println!("{path:?}");
        let desk = Desk::with(path);
        desk.backhand("edit in -o usual").succeeds();
        desk.backhand("edit in -o out --smallest").succeeds();
        desk.backhand("verify out").succeeds();
        assert_eq!(desk.tree("out"), desk.tree("in"));
        let [usual, smallest] = ["usual", "out"].map(|name| desk.image(name));
        let settings = |it: &Image| (it.kind(), it.compression_option_bytes().unwrap());
        assert_eq!(settings(&smallest), settings(&usual));
        assert!(smallest.superblock().bytes_used <= usual.superblock().bytes_used);
    }
}
