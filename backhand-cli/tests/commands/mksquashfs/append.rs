//! Adding to an image that exists.

use std::fs;

use backhand::compression::Compressor;

use super::Work;
use crate::support::asset;

#[test]
fn clashing_names_are_numbered_and_the_old_settings_win() {
    let work = Work::new();
    fs::hard_link(work.at("src/a"), work.at("src/dir/link")).unwrap();
    work.pack("-comp zstd -force-uid 5").succeeds();
    work.write("new/a", "second");
    work.write("new/a_1", "third");
    let outcome = work.run("mksquashfs", "new out -comp xz -force-uid 6").succeeds();
    outcome.says("keeps its compressor").says("becomes 'a_2'");
    assert_eq!(work.paths(), "/a /a_1 /a_2 /b c /dir /dir/a /dir/link /dir/z");
    let image = work.image();
    assert_eq!(image.compressor(), Compressor::Zstd);
    assert_eq!(image.read("a_2").unwrap(), b"second");
    assert_eq!(["/", "a", "a_2"].map(|path| image.metadata(path).unwrap().header().uid), [6, 5, 6]);
    assert_eq!(image.metadata("a").unwrap().nlink(), 2);
}

#[test]
fn the_old_root_can_become_a_directory() {
    let work = Work::new();
    work.run("mksquashfs", "src/dir out -root-mode 700").succeeds();
    work.run("mksquashfs", "src/a out -root-becomes x/y").exits(1).says("a name, not a path");
    work.run("mksquashfs", "src/a out -p").arg("z m 600 0 0").exits(1).says("backhand edit");
    work.run("mksquashfs", "src/a out -root-becomes a").succeeds();
    assert_eq!(work.paths(), "/a /a/a /a/z /a_1");
    assert_eq!(work.image().metadata("a").unwrap().header().permissions, 0o700);
}

#[test]
fn the_bytes_around_a_filesystem_stay() {
    let work = Work::new();
    let before = fs::read(asset("firmware.bin")).unwrap();
    work.write("out", &before);
    work.write("added", "new");
    work.run("mksquashfs", "added out").succeeds();
    let image = work.image();
    let after = fs::read(work.at("out")).unwrap();
    assert_eq!(image.read("added").unwrap(), b"new");
    assert!(after.len() == before.len() && after.ends_with(&before[before.len() - 64..]));
    assert!(image.offset() > 0 && after.starts_with(&before[..image.offset() as usize]));
}
