//! New files that the image holds already.

use backhand::{Image, OpenOptions};

use super::*;

fn stored(codec: &Nibbles, files: &Files, tail_ends: bool) -> Image<'static> {
    let mut writer = writer_of(Compressor::Gzip, files);
    let kind = codec.kind();
    writer.set_kind(kind.clone());
    writer.layout_mut().tail_ends = tail_ends;
    OpenOptions::new().kind(kind).open_source(bytes_of(&mut writer)).unwrap()
}

fn reopened(codec: &Nibbles, writer: &mut FilesystemWriter) -> Image<'static> {
    OpenOptions::new().kind(codec.kind()).open_source(bytes_of(writer)).unwrap()
}

#[test]
fn only_equal_content_is_shared() {
    let codec = Nibbles::default();
    let sizes = [500, BLOCK, 3 * BLOCK + 100];
    let files: Files =
        (0..).zip(sizes).map(|(it, len)| (format!("{it}"), letters(it, len))).collect();
    for tail_ends in [false, true] {
        let old = stored(&codec, &files, tail_ends);
        let mut same = FilesystemWriter::from_image(&old).unwrap();
        same.layout_mut().tail_ends = !tail_ends;
        let mut nearly = FilesystemWriter::from_image(&old).unwrap();
        for (name, content) in &files {
            same.push_file(&content[..], format!("copy{name}"), FILE).unwrap();
            let other = [&content[..content.len() - 1], b"!"].concat();
            nearly.push_file(&other[..], format!("other{name}"), FILE).unwrap();
        }
        codec.take();
        let same_image = reopened(&codec, &mut same);
        assert_eq!((codec.take().0, same.stats().duplicate_files), (0, 3));
        let nearly_image = reopened(&codec, &mut nearly);
        for (name, content) in &files {
            assert!(same_image.read(format!("copy{name}")).unwrap() == *content);
            assert!(nearly_image.read(format!("other{name}")).unwrap().ends_with(b"!"));
        }
    }
}

#[test]
fn a_copy_follows_a_tail_that_is_packed_again() {
    let codec = Nibbles::default();
    let files: Files = (0..3).map(|it| (format!("{it}"), letters(it, 500))).collect();
    let mut writer = FilesystemWriter::from_image(&stored(&codec, &files, false)).unwrap();
    writer.remove("0").unwrap();
    writer.push_file(&files[2].1[..], "copy", FILE).unwrap();
    writer.push_file(&files[0].1[..], "removed", FILE).unwrap();
    codec.take();
    let image = reopened(&codec, &mut writer);
    assert_eq!(codec.take().0, 1500);
    assert!(
        image.read("copy").unwrap() == files[2].1 && image.read("removed").unwrap() == files[0].1
    );
}

#[test]
fn the_search_is_in_proportion_to_what_is_new() {
    let codec = Nibbles::default();
    let files: Files = (0..8000).map(|it| (format!("{it}"), letters(it, 100))).collect();
    let mut writer = FilesystemWriter::from_image(&stored(&codec, &files, false)).unwrap();
    writer.push_file(&letters(9999, 100)[..], "new", FILE).unwrap();
    writer.caveats().unwrap();
    codec.take();
    bytes_of(&mut writer);
    assert!((1..=256 * 100).contains(&codec.take().1));
}
