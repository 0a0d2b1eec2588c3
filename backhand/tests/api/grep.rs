//! Searching content: exact cases, and what a search reads.

use std::io::{self, Read};
use std::sync::Mutex;

use backhand::compression::Compressor;
use backhand::grep::{
    GrepEvent, GrepOptions, GrepReport, LinePattern, LinePatternOptions, MatchedLine,
};
use backhand::text::escape;
use backhand::{FilesystemWriter, Image, OpenOptions, Parallelism, ReadAt};

use crate::crafted;
use crate::support::{FILE, bytes_of, noise, text, writer_with};

const BLOCK: usize = 4096;

fn writer_of(files: &[(&str, &[u8])]) -> FilesystemWriter<'static> {
    let mut writer = writer_with(Compressor::Lz4, BLOCK as u32);
    writer.layout_mut().tail_ends = true;
    for (path, content) in files {
        writer.push_file(*content, *path, FILE).unwrap();
    }
    writer
}

fn image_with(content: &[u8]) -> Image<'static> {
    Image::from_bytes(bytes_of(&mut writer_of(&[("f", content)]))).unwrap()
}

fn as_text() -> GrepOptions {
    GrepOptions::new().binary_as_text(true)
}

/// A word for each line, binary match and error.
fn found(image: &Image<'_>, pattern: &str, options: &GrepOptions) -> Vec<String> {
    let mut found = Vec::new();
    let pattern = LinePattern::new(pattern).unwrap();
    let searched = image.grep(&pattern, options, |event| {
        found.extend(match event {
            GrepEvent::Line(line) => Some(format!("{}:{}", line.number, escape(line.text))),
            GrepEvent::File(file) => file.has_binary_match.then(|| "binary".into()),
            GrepEvent::Unreadable(error) => Some(error.to_string()),
            other => panic!("{other:?}"),
        });
        Ok(())
    });
    searched.unwrap();
    found
}

fn counts(image: &Image<'_>, pattern: &str, options: GrepOptions) -> Vec<u64> {
    let mut counts = Vec::new();
    let pattern = LinePattern::new(pattern).unwrap();
    let searched = image.grep(&pattern, &options.report(GrepReport::Counts), |event| {
        let GrepEvent::File(file) = event else { panic!("{event:?}") };
        counts.push(file.count);
        Ok(())
    });
    searched.unwrap();
    counts
}

#[test]
fn patterns_stay_within_a_line() {
    let image = image_with(b"one\r\n\ncaf\xe9 caf\xc3\xa9\nlast");
    let (first, third) = (r"1:one\x0d", r"3:caf\xe9 café");
    for (pattern, wanted) in [
        ("", &[first, "2:", third, "4:last"][..]),
        ("^$", &["2:"]),
        ("one$", &[]),
        ("(?mR)one$", &[first]),
        (r"\Alast\z", &["4:last"]),
        (r"\s\s|\r[^a]|(?s)\r.|\n", &[]),
        (r"f\xe9\s", &[third]),
        ("caf..$", &[third]),
        ("(?u)caf.$", &[third]),
        ("(?i)CAFÉ", &[]),
        ("(?iu)CAFÉ", &[third]),
        ("one\nlast", &[first, "4:last"]),
    ] {
        assert_eq!(found(&image, pattern, &GrepOptions::new()), wanted, "{pattern}");
    }
    assert_eq!(counts(&image_with(b""), "", GrepOptions::new()), [0]);
    assert_eq!(counts(&image_with(b"\n"), "", GrepOptions::new()), [1]);
}

#[test]
fn a_bad_pattern_is_named_on_one_line() {
    let error = |pattern| LinePattern::new(pattern).unwrap_err().to_string();
    assert_eq!(error("a("), "'a(' is not a valid pattern: unclosed group");
    assert!(error("[é]").contains("(?u)"));
    assert!(error("a{999}{999}{999}").contains("cannot be compiled"));
    LinePattern::any_of(["a("], LinePatternOptions::new().fixed_strings(true)).unwrap();
}

#[test]
fn matches_cross_blocks_and_reach_into_the_tail() {
    for boundary in [BLOCK, 2 * BLOCK] {
        for before in 0..=7 {
            let mut content = vec![b'\n'; 2 * BLOCK + 100];
            content[boundary - before..][..6].copy_from_slice(b"needle");
            let wanted = format!("{}:needle", boundary - before + 1);
            assert_eq!(found(&image_with(&content), r"^ne+dle$", &GrepOptions::new()), [wanted]);
        }
    }
}

#[test]
fn a_nul_makes_a_file_binary_from_the_start_or_from_its_line() {
    let with_nul_at =
        |at: usize| image_with(&[b"hit\n", &vec![b'\n'; at - 7][..], b"hit\0hit\nhit\n"].concat());
    let early = with_nul_at((96 << 10) - 1);
    assert_eq!(found(&early, "hit", &GrepOptions::new()), ["binary"]);
    assert_eq!(found(&with_nul_at(96 << 10), "hit", &GrepOptions::new()), ["1:hit", "binary"]);
    assert_eq!(counts(&early, "^hit$", GrepOptions::new()), [4]);
    assert_eq!(counts(&early, "^hit$", as_text()), [2]);
    assert_eq!(counts(&early, "t.h", GrepOptions::new()), [0]);
    assert_eq!(counts(&early, r"t\x00h", GrepOptions::new()), [1]);
}

#[test]
fn matches_run_into_and_out_of_holes() {
    let zeros = 300 * BLOCK;
    let image = image_with(&[&[b'a'; BLOCK][..], &vec![0; zeros], b"b\n"].concat());
    assert!(image.metadata("f").unwrap().is_sparse());
    for (pattern, count) in
        [(r"a\x00", 1), (r"\x00b$", 1), ("a.*b", 1), ("ab", 0), (r"a\x00{9}b", 0)]
    {
        assert_eq!(counts(&image, pattern, as_text()), [count], "{pattern}");
    }
    for period in 2..12 {
        let count = u64::from(zeros.is_multiple_of(period));
        assert_eq!(counts(&image, &format!(r"a(\x00{{{period}}})*b"), as_text()), [count]);
    }
    assert_eq!(counts(&image, "^$", GrepOptions::new()), [zeros as u64 - 1]);
}

#[test]
fn a_huge_hole_is_not_spelt_out() {
    let image = Image::from_bytes(crafted::huge_sparse_file()).unwrap();
    assert_eq!(counts(&image, "", GrepOptions::new()), [1 << 37]);
    assert_eq!(counts(&image, "^(..)*$", as_text()), [1]);
    assert_eq!(counts(&image, "^(...)*$", as_text()), [0]);
}

#[test]
fn a_long_line_is_searched_to_its_end_and_can_be_read_whole() {
    let long = [&b"start"[..], &b"\xe9 words".repeat(200_000), b"end"].concat();
    let image = image_with(&[b"short\n", &long[..], b"\nend\n"].concat());
    let mut lines = Vec::new();
    let searched = image.grep(&LinePattern::new("^start.*end$").unwrap(), &as_text(), |event| {
        if let GrepEvent::Line(line) = event {
            let mut whole = Vec::new();
            line.reader()?.read_to_end(&mut whole)?;
            assert!(whole == long && line.text == &long[..MatchedLine::MAX_TEXT]);
            lines.push((line.number, line.len));
        }
        Ok(())
    });
    searched.unwrap();
    assert_eq!(lines, [(2, long.len() as u64)]);
    assert_eq!(found(&image, r"\bend", &as_text()), ["3:end"]);
    assert!(found(&image, r"(?u)\bend", &as_text())[0].starts_with("/f: cannot search a line"));
}

/// Notes where each read begins.
struct Watched<'a>(&'a Vec<u8>, &'a Mutex<Vec<u64>>);

impl ReadAt for Watched<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.1.lock().unwrap().push(offset);
        self.0.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }
}

#[test]
fn each_block_is_read_once_and_the_order_is_fixed() {
    let mut writer = writer_of(&[]);
    let mut wanted = Vec::new();
    // The second half repeats the first, and priorities scatter the tails over the fragment blocks.
    for (number, priority) in (0..600).zip(noise(1, 600)) {
        let seed = number % 300;
        let content = text(seed, if seed % 10 == 0 { 5 * BLOCK + 700 } else { 700 });
        let lines = (1..).zip(str::from_utf8(&content).unwrap().lines());
        let lines = lines.filter(|(_, line)| line.contains("flash 0x"));
        let lines: Vec<_> = lines.map(|(number, line)| format!("{number}:{line}")).collect();
        let path = format!("{number:03}");
        writer.push_file(&content[..], &path, FILE).unwrap();
        writer.entry_mut(&path).unwrap().set_priority(priority.into());
        writer.push_hard_link(&path, format!("{path}-link")).unwrap();
        wanted.extend([lines.clone(), lines].concat());
    }
    let bytes = bytes_of(&mut writer);
    for threads in [1, 2, 7] {
        let reads = Mutex::default();
        let image = OpenOptions::new().cache_size(0).open_source(Watched(&bytes, &reads)).unwrap();
        reads.lock().unwrap().clear();
        let options = GrepOptions::new().parallelism(Parallelism::threads(threads));
        assert!(found(&image, "flash 0x", &options) == wanted, "{threads} threads");
        let mut reads = reads.lock().unwrap().clone();
        reads.retain(|offset| *offset < image.superblock().inode_table);
        reads.sort_unstable();
        assert!(reads.len() > 200 && reads.is_sorted_by(|a, b| a < b), "{reads:?}");
    }
}

#[test]
fn files_with_the_same_blocks_and_other_holes_are_told_apart() {
    let block = [&[b'x'; BLOCK - 1][..], b"\n"].concat();
    let files = [[&block[..], &[0; BLOCK]].concat(), [&[0; BLOCK], &block[..]].concat()];
    let bytes = bytes_of(&mut writer_of(&[("a", &files[0]), ("b", &files[1])]));
    assert_eq!(counts(&Image::from_bytes(bytes).unwrap(), "^x", as_text()), [1, 0]);
}

#[test]
fn damage_costs_only_the_rest_of_its_file() {
    let content = [b"hit\n", &text(1, 3 * BLOCK)[..], b"\nhit\n"].concat();
    let mut writer = writer_with(Compressor::Gzip, BLOCK as u32);
    writer.push_file(&content[..], "a", FILE).unwrap();
    writer.push_file(&b"hit again"[..], "b", FILE).unwrap();
    let mut bytes = bytes_of(&mut writer);
    // The second block's zlib header.
    let mut headers = (96..bytes.len()).filter(|at| bytes[*at..].starts_with(&bytes[96..98]));
    let second = headers.nth(1).unwrap();
    bytes[second + 20] ^= 0xff;
    let found = found(&Image::from_bytes(bytes).unwrap(), "hit", &GrepOptions::new());
    assert!(found[1].starts_with("/a: damaged image"), "{found:?}");
    assert_eq!([&found[..1], &found[2..]].concat(), ["1:hit", "1:hit again"]);
}
