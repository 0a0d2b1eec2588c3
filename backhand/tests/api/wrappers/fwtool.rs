//! OpenWrt's fwtool trailer.

use backhand::{Damage, Firmware, Image};

use super::older::{trx, uimage};
use super::support::*;

const JSON: &str = r#"{ "supported_devices":["acme,one", "one"], "version": { "dist": "Acme", "version": "24.10" } }"#;

fn chunk(file: &[u8], chunk_type: u8, content: &[u8]) -> Vec<u8> {
    let covered = join(&[file, content]);
    let crc = (!crc32fast::hash(&covered)).to_be_bytes();
    join(&[&covered, b"FWx0", &crc, &[chunk_type, 0, 0, 0], &be(content.len() + 16)])
}

pub fn with_metadata(file: &[u8]) -> Vec<u8> {
    chunk(file, 1, &join(&[&[0; 8], JSON.as_bytes()]))
}

fn signed(file: &[u8]) -> Vec<u8> {
    chunk(file, 0, &[b's'; 200])
}

fn sysupgrade(filesystem: &[u8]) -> Vec<u8> {
    with_metadata(&marked(join(&[&uimage(&KERNEL, 2), filesystem]), 64 << 10, 0xff))
}

pub const STYLES: &[Style] = &[
    Style { name: "fwtool", layers: &["fwtool"], build: sysupgrade },
    Style { name: "fwtool, no kernel", layers: &["fwtool"], build: |fs| with_metadata(&paged(fs)) },
    Style {
        name: "fwtool around a trx",
        layers: &["fwtool", "trx"],
        build: |fs| with_metadata(&trx(fs, true)),
    },
    Style {
        name: "fwtool in a uimage",
        layers: &["uimage", "fwtool"],
        build: |fs| uimage(&sysupgrade(fs), 7),
    },
];

#[test]
fn a_signature_is_dropped_unless_nothing_changes() {
    let [small, _, large] = filesystems();
    let builds = [sysupgrade, paged];
    for build in builds {
        assert_eq!(open(&build(&small)).caveat(), None);
        let file = signed(&build(&small));
        let firmware = open(&file);
        assert_eq!(firmware.layers()[0].id, "fwtool-sig");
        assert!(firmware.caveat().unwrap().contains("signature cannot be renewed and is dropped"));
        assert!(wrap(&firmware, &large).unwrap().0 == build(&large));
        assert!(wrap(&firmware, &small).unwrap().0 == file);
        assert!(wrap(&firmware.strict(), &large).is_err());
    }
}

#[test]
fn erased_flash_may_follow_it() {
    let [small, _, large] = filesystems();
    // The second chunk has a size that ends in `ff`.
    for content_len in [100, 0x1ff - 16] {
        let build = |filesystem: &[u8]| {
            pad(chunk(&paged(filesystem), 1, &vec![0; content_len]), 512 << 10, 0xff)
        };
        assert!(wrap(&open(&build(&small)), &large).unwrap().0 == build(&large));
        let mut file = build(&small);
        file[paged(&small).len()] ^= 1;
        assert_eq!(wrong_checksums(&file), ["fwtool CRC-32"]);
    }
}

#[test]
fn each_crc_covers_all_before_it() {
    let [small, ..] = filesystems();
    let mut file = signed(&sysupgrade(&small));
    let in_signature = file.len() - 20;
    file[in_signature] ^= 1;
    assert_eq!(wrong_checksums(&file), ["fwtool signature CRC-32"]);
    file[100] ^= 1;
    assert_eq!(wrong_checksums(&file), ["fwtool CRC-32", "fwtool signature CRC-32"]);
}

#[test]
fn the_metadata_gives_facts() {
    let [small, ..] = filesystems();
    let expected = [("dist", "Acme"), ("version", "24.10"), ("supported_devices", "acme,one one")];
    let expected = expected.map(|(name, value)| (name, value.to_owned()));
    assert_eq!(open(&sysupgrade(&small)).layers()[0].facts, expected);
}

#[test]
fn a_wrong_size_or_type_is_named_and_the_filesystem_still_read() {
    let [small, ..] = filesystems();
    for (from_end, field) in [(4, "chunk size"), (8, "chunk type")] {
        let mut file = sysupgrade(&small);
        let position = file.len() - from_end;
        file[position] = 9;
        let image = Image::from_bytes(&file).unwrap();
        let error = Firmware::new(&image).and_then(|it| wrap(&it, &small)).unwrap_err();
        assert_eq!(error.damage(), Some(Damage::Wrapper));
        assert!(error.to_string().contains(&format!("fwtool trailer, the {field}")), "{error}");
    }
}

#[test]
fn the_sample_that_the_readme_edits_is_rewritten_without_a_warning() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../test-assets/sysupgrade.bin");
    let file = std::fs::read(path).unwrap();
    let firmware = open(&file).strict();
    assert_eq!(firmware.layers().iter().map(|it| it.id).collect::<Vec<_>>(), ["fwtool", "tar"]);
    assert!(wrap(&firmware, &filesystem("firmware.bin")).unwrap().0 == file);
    assert_eq!(wrong_checksums(&wrap(&firmware, &filesystem("xz.sqfs")).unwrap().0), [""; 0]);
}
