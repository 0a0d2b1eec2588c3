//! Where the space goes.

use backhand::compression::Compressor::Gzip;
use backhand::inspect::{Usage, UsageEntry};
use backhand::{FilesystemWriter, Image};

use super::{assert_exceeds, limited};
use crate::support::{DIR, FILE, asset, assets, image_of, noise, text, writer_with};

fn figures(directory: UsageEntry) -> Vec<(String, u64, u64)> {
    let row = |it: UsageEntry| (it.path_bytes().escape_ascii().to_string(), it.stored(), it.size());
    directory.children(|_| true).into_iter().map(row).collect()
}

fn treemap(usage: &Usage, title: &str, depth: usize) -> String {
    let mut svg = Vec::new();
    usage.write_treemap(&mut svg, title, depth).unwrap();
    String::from_utf8(svg).unwrap()
}

#[test]
fn the_parts_add_up_in_every_dialect() {
    for path in assets() {
        let image = Image::open(&path).unwrap();
        let usage = image.usage().unwrap();
        assert_eq!((usage.total(), usage.unused()), (image.superblock().bytes_used, 0), "{path:?}");
        assert_eq!(usage.root().size(), image.info().unwrap().content_bytes);
        let mut pending = vec![usage.root()];
        while let Some(directory) = pending.pop() {
            let children = directory.children(|_| true);
            assert_eq!(children.iter().map(UsageEntry::stored).sum::<u64>(), directory.stored());
            pending.extend(children.into_iter().filter(UsageEntry::is_dir));
        }
        let some = image.usage_of(|entry| entry.path_bytes().len() % 2 == 0).unwrap();
        assert_eq!(some.root().stored() + some.unselected(), usage.root().stored());
    }
}

fn with_duplicates() -> FilesystemWriter<'static> {
    let mut writer = writer_with(Gzip, 4096);
    for (name, seed, len) in
        [("big", 1, 8192), ("copy", 1, 8192), ("s", 2, 300), ("s-copy", 2, 300)]
    {
        writer.push_file(&noise(seed, len)[..], name, FILE).unwrap();
    }
    writer.push_hard_link("big", "link").unwrap();
    writer.push_file(&vec![0; 1 << 20][..], "zeros", FILE).unwrap();
    writer
}

#[test]
fn what_is_shared_is_charged_once() {
    let image = image_of(&mut with_duplicates());
    let usage = image.usage().unwrap();
    let expected = [
        ("/big", 8192, 8192),
        ("/s", 300, 300),
        ("/copy", 0, 8192),
        ("/link", 0, 0),
        ("/s-copy", 0, 300),
        ("/zeros", 0, 1 << 20),
    ];
    assert_eq!(figures(usage.root()), expected.map(|(path, a, b)| (path.to_owned(), a, b)));
    let largest = |count| usage.largest(count).iter().map(UsageEntry::stored).collect::<Vec<_>>();
    assert_eq!((largest(0), largest(2), largest(9).len()), (vec![], vec![8192, 300], 6));

    for (name, stored) in [("link", 8192), ("copy", 8192), ("s-copy", 300)] {
        let selected = image.usage_of(|entry| entry.name_bytes() == name.as_bytes()).unwrap();
        assert_eq!(figures(selected.root()), [(format!("/{name}"), stored, stored)]);
    }
}

#[test]
fn a_fragment_is_shared_in_proportion() {
    let mut writer = writer_with(Gzip, 8192);
    writer.push_file(&text(1, 3000)[..], "three", FILE).unwrap();
    writer.push_file(&text(2, 1000)[..], "one", FILE).unwrap();
    let figures = figures(image_of(&mut writer).usage().unwrap().root());
    let three = figures[0].1;
    let one = figures[1].1;
    assert!(one < 500 && three.abs_diff(3 * one) <= 3, "{figures:?}");
}

#[test]
fn the_treemap_keeps_names_as_text_and_stays_small() {
    let mut writer = writer_with(Gzip, 4096);
    writer.push_dir("many", DIR).unwrap();
    for number in 0..3000 {
        writer.push_file(&noise(number, 8)[..], format!("many/{number}"), FILE).unwrap();
    }
    writer.push_file(&noise(0, 400_000)[..], "<script>&\"\x1b\u{ffff}", FILE).unwrap();
    let usage = image_of(&mut writer).usage().unwrap();
    let svg = treemap(&usage, "<b>\x07", usize::MAX);
    assert!(
        svg.contains("&lt;script&gt;&amp;&quot;") && svg.contains("3000 small entries of /many")
    );
    for banned in ["<script", "<b>", "\x1b", "\x07", "\u{ffff}", "NaN"] {
        assert!(!svg.contains(banned), "{banned}");
    }
    assert!(svg.len() < 5000);
    assert!(!treemap(&usage, "", 1).contains("small entries"));

    let empty = image_of(&mut FilesystemWriter::default()).usage().unwrap();
    assert_eq!(treemap(&empty, "", 9).matches("<title>").count(), 1);
}

#[test]
fn limits_apply() {
    let bytes = std::fs::read(asset("gzip.sqfs")).unwrap();
    assert_exceeds(limited(&bytes, |it| it.max_entries = 20).usage(), "max-entries");
    assert_exceeds(limited(&bytes, |it| it.max_depth = 2).info(), "max-depth");
}
