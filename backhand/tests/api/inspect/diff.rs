//! Comparing two trees.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use backhand::compression::Compressor::{Gzip, Lz4};
use backhand::inspect::{DiffOptions, Difference};
use backhand::kind::{Codec, Kind};
use backhand::{BackhandError, FilesystemWriter, Image, OpenOptions, Parallelism, Xattr};

use super::{assert_exceeds, limited};
use crate::support::{DIR, FILE, asset, bytes_of, image_of, noise, text, writer_with};

pub fn outline(differences: &[Difference]) -> Vec<String> {
    let line = |it: &Difference| {
        let sign = match (&it.old, &it.new) {
            (None, _) => "+",
            (_, None) => "-",
            _ => "",
        };
        let changes: String = it.changes.iter().map(|it| format!(" {}", it.name())).collect();
        let from =
            it.renamed_from().map(|it| format!("{}>", it.escape_ascii())).unwrap_or_default();
        format!("{sign}{from}{}{changes}", it.path_bytes().escape_ascii())
    };
    differences.iter().map(line).collect()
}

fn diff(old: &Image, new: &Image) -> Vec<String> {
    outline(&old.diff(new, &DiffOptions::new()).unwrap())
}

#[test]
fn codec_block_size_and_dialect_play_no_part() {
    let gzip = Image::open(asset("gzip.sqfs")).unwrap();
    for name in ["gzip.sqfs", "xz.sqfs", "lzo.sqfs", "lz4.sqfs", "zstd.sqfs", "plain-metadata.sqfs"]
    {
        assert_eq!(diff(&gzip, &Image::open(asset(name)).unwrap()), [""; 0], "{name}");
    }
    let [old, new] = ["v3.0-le-lzma4-hsqt-ddwrt-gen.bin", "v4.0-be-xz-avm-gen.bin"]
        .map(|name| Image::open(asset("dialects").join(name)).unwrap());
    assert_eq!(diff(&old, &new), [""; 0]);
}

#[test]
fn every_kind_of_change_is_found() {
    let old = Image::open(asset("gzip.sqfs")).unwrap();
    let mut writer = FilesystemWriter::from_image(&old).unwrap();
    let sys_admin = [0x0200_0001_u32, 1 << 21, 0, 0, 0].map(u32::to_le_bytes).concat();
    writer.set_xattr("bin/ping", "security.capability", sys_admin).unwrap();
    writer.set_mode("bin/su", 0o755).unwrap();
    writer.set_owner("data/empty", 0, 5).unwrap();
    writer.set_mtime("data/exact", 5).unwrap();
    writer.replace_file("etc/.hidden", &b"HIDDEN\n"[..]).unwrap();
    let header = |path| old.symlink_metadata(path).unwrap().header();
    for path in ["data/hard", "dev/null", "etc/deep", "links/loop"] {
        writer.remove(path).unwrap();
    }
    writer
        .push_file(&old.read("data/hard").unwrap()[..], "data/hard", header("data/hard"))
        .unwrap();
    writer.push_char_device(0x105, "dev/null", header("dev/null")).unwrap();
    writer.push_fifo("etc/deep", header("etc/deep")).unwrap();
    // Sorts after `deep` and, byte by byte, before `deep/er`.
    writer.push_dir("etc/deep-end", DIR).unwrap();
    writer.push_symlink("elsewhere", "links/loop", header("links/loop")).unwrap();
    let new = image_of(&mut writer);
    let mut expected = vec![
        "/bin/ping xattrs",
        "/bin/su mode",
        "/data/empty owner",
        "/data/exact time",
        "/data/hard hard-link",
        "/dev/null device",
        "/etc/.hidden content",
        "/etc/deep type",
        "-/etc/deep/er",
        "-/etc/deep/er/leaf",
        "+/etc/deep-end",
        "/links/loop target",
    ];
    assert_eq!(diff(&old, &new), expected);

    let options = DiffOptions::new().ignore_times(true).parallelism(Parallelism::threads(1));
    let differences = old.diff(&new, &options).unwrap();
    expected.retain(|it| !it.ends_with("time"));
    assert_eq!(outline(&differences), expected);
    let capabilities = differences[0].new.as_ref().unwrap().xattrs[0].capabilities();
    assert_eq!(capabilities.as_deref(), Some("cap_sys_admin=ep"));
}

#[test]
fn one_changed_byte_is_found_wherever_it_lies() {
    let content = [text(1, 20_000), vec![0; 40_000], noise(2, 9000), text(3, 777)].concat();
    let image = |content: &[u8], (compressor, block_size, tail_ends, sparse)| {
        let mut writer = writer_with(compressor, block_size);
        (writer.layout_mut().tail_ends, writer.layout_mut().sparse) = (tail_ends, sparse);
        writer.push_file(content, "file", FILE).unwrap();
        image_of(&mut writer)
    };
    let settings = [(Gzip, 4096, true, true), (Gzip, 4096, false, false), (Lz4, 16384, true, true)];
    let old = image(&content, settings[0]);
    for setting in settings {
        assert_eq!(diff(&old, &image(&content, setting)), [""; 0]);
        for at in [0, 4095, 4096, 40_000, 65_000, content.len() - 1] {
            let mut changed = content.clone();
            changed[at] ^= 1;
            assert_eq!(diff(&old, &image(&changed, setting)), ["/file content"], "{at}");
        }
    }
}

#[test]
fn ends_that_trade_places_in_an_equal_fragment_differ() {
    let image = |first: i16| {
        let mut writer = writer_with(Gzip, 4096);
        let [a, b] = if first > 0 { ["one", "two"] } else { ["two", "one"] };
        writer.push_file(a.as_bytes(), "a", FILE).unwrap();
        writer.push_file(b.as_bytes(), "b", FILE).unwrap();
        writer.entry_mut("a").unwrap().set_priority(first);
        image_of(&mut writer)
    };
    assert_eq!(diff(&image(1), &image(-1)), ["/a content", "/b content"]);
}

/// Stores a block of one repeated byte as that byte and a length, and counts what it decodes.
struct Runs(Arc<AtomicUsize>);

impl Codec for Runs {
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
        self.0.fetch_add(1, Relaxed);
        let len = usize::from(u16::from_le_bytes([stored[1], stored[2]]));
        plain[..len].fill(stored[0]);
        Ok(len)
    }

    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
        let is_run = plain.iter().all(|byte| *byte == plain[0]);
        Ok(if is_run {
            [&plain[..1], &(plain.len() as u16).to_le_bytes()].concat()
        } else {
            plain.into()
        })
    }
}

#[test]
fn only_blocks_that_are_stored_differently_are_decoded() {
    let decoded = Arc::new(AtomicUsize::new(0));
    let kind = Kind::default().with_codec(Runs(decoded.clone()));
    let image = |last: u8| {
        let mut writer = writer_with(Gzip, 4096);
        writer.set_kind(kind.clone());
        writer.layout_mut().compress_ids = false;
        let content: Vec<u8> = (1..40).chain([last]).flat_map(|byte| [byte; 4096]).collect();
        writer.push_file(&content[..], "large", FILE).unwrap();
        writer.push_file(&[7; 500][..], "small", FILE).unwrap();
        OpenOptions::new().kind(kind.clone()).open_source(bytes_of(&mut writer)).unwrap()
    };
    let old = image(100);
    let new = image(101);
    decoded.store(0, Relaxed);
    assert_eq!(diff(&old, &new), ["/large content"]);
    assert_eq!(decoded.load(Relaxed), 2);
}

#[test]
fn holes_cost_nothing_and_content_counts_against_the_limit() {
    let [gzip, lz4] = ["gzip.sqfs", "lz4.sqfs"].map(|name| std::fs::read(asset(name)).unwrap());
    let compare = |most| {
        let image = |bytes| limited(bytes, |it| it.max_output_bytes = Some(most));
        image(&gzip).diff(&image(&lz4), &DiffOptions::new())
    };
    assert!(compare(1 << 20).unwrap().is_empty());
    assert_exceeds(compare(50_000), "max-output");
}

#[test]
fn damage_names_its_side_and_path() {
    let mut writer = writer_with(Gzip, 4096);
    writer.push_file(&text(1, 9000)[..], "file", FILE).unwrap();
    let mut bytes = bytes_of(&mut writer);
    bytes[200] ^= 1;
    let good = image_of(&mut writer);
    let bad = Image::from_bytes(bytes).unwrap();
    let error = |old: &Image, new| old.diff(new, &DiffOptions::new()).unwrap_err().to_string();
    assert!(error(&good, &bad).starts_with("/file: damaged image: in the new one"));
    assert!(error(&bad, &good).starts_with("/file: damaged image: in the old one"));
}

#[test]
fn capabilities_are_spelt_as_setcap_takes_them() {
    let spell = |words: &[u32]| {
        let value: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Xattr::new("security.capability", value).capabilities()
    };
    assert_eq!(spell(&[0x0100_0000, 3, 2]).unwrap(), "cap_dac_override=ip cap_chown=p");
    assert_eq!(spell(&[0x0200_0001, 0, 0, 0x300, 0]).unwrap(), "cap_checkpoint_restore,41=ep");
    assert_eq!(
        spell(&[0x0300_0000, 0, 1 << 31, 0, 0, 1000]).unwrap(),
        "cap_setfcap=i [rootid=1000]"
    );
    assert_eq!(spell(&[0x0200_0000, 0, 0, 0, 0]).unwrap(), "=");
    for words in [&[][..], &[0x0200_0000, 1, 0], &[0x0400_0000, 1, 0, 0, 0]] {
        assert_eq!(spell(words), None);
    }
}
