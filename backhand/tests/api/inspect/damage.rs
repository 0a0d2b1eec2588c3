//! Verifying finds damage, and names what it hits.

use std::io;
use std::sync::Mutex;

use backhand::compression::Compressor;
use backhand::inspect::{ListOptions, Target, VerifyOptions, VerifyReport};
use backhand::{Image, OpenOptions, Parallelism, ReadAt};

use super::patch::{BLOCK, FILE_START, Patched, plain_writer, sample};
use super::{assert_exceeds, limited};
use crate::support::{FILE, asset, assets, bytes_of, text};

fn damaged_paths(report: &VerifyReport) -> Vec<String> {
    assert!(report.findings.iter().all(|it| it.rule() == "damage"), "{report:#?}");
    let path =
        |it: &backhand::inspect::Finding| it.path().unwrap_or_default().display().to_string();
    report.findings.iter().map(path).collect()
}

/// Two large files, of which one has a duplicate and a hard link, and two small ones.
fn shared_blocks() -> Patched {
    let mut writer = plain_writer(Compressor::Gzip);
    for (name, seed, len) in [
        ("a", 1, 3 * BLOCK),
        ("copy", 1, 3 * BLOCK),
        ("other", 2, BLOCK),
        ("s1", 3, 900),
        ("s2", 4, 900),
    ] {
        writer.push_file(&text(seed, len)[..], name, FILE).unwrap();
    }
    writer.push_hard_link("copy", "link").unwrap();
    Patched::of(&mut writer)
}

#[test]
fn every_asset_is_whole() {
    for path in assets() {
        let image = Image::open(&path).unwrap();
        let report = image.verify(&VerifyOptions::new()).unwrap();
        assert_eq!(report.findings, [], "{path:?}");
        assert_eq!(report.entries, image.walk().count() as u64);
    }
}

#[test]
fn each_file_that_depends_on_a_bad_block_is_named() {
    let image = shared_blocks();
    let start = image.get(image.inode("a") + FILE_START, 4) as usize;
    let fragment_entry = image.get(image.superblock().frag_table as usize, 8) as usize;
    let fragment = image.get(fragment_entry + 2, 8) as usize;
    let in_block = image.add(start + 100, 1, 1);
    assert_eq!(damaged_paths(&in_block.verify(&[])), ["/a", "/copy", "/link"]);
    assert_eq!(damaged_paths(&image.add(fragment + 100, 1, 1).verify(&[])), ["/s1", "/s2"]);

    let both = in_block.add(image.inode("s1"), 1, 90);
    let reports = [1, 4].map(|count| {
        let options = VerifyOptions::new().parallelism(Parallelism::threads(count));
        Image::from_bytes(&both.bytes).unwrap().verify(&options).unwrap()
    });
    assert_eq!(damaged_paths(&reports[0]), ["/s1", "/a", "/copy", "/link"]);
    assert_eq!(reports[0], reports[1]);
}

#[test]
fn a_shared_block_is_decoded_once() {
    struct Logged(Vec<u8>, Mutex<Vec<u64>>);
    impl ReadAt for Logged {
        fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
            self.1.lock().unwrap().push(offset);
            self.0.read_at(buffer, offset)
        }

        fn size(&self) -> io::Result<u64> {
            self.0.size()
        }
    }
    let image = shared_blocks();
    let source = Logged(image.bytes.clone(), Mutex::default());
    let opened = OpenOptions::new().open_source(&source).unwrap();
    let report = opened.verify(&VerifyOptions::new().container(false)).unwrap();
    assert_eq!((report.blocks, report.bytes), (5, 4 * BLOCK as u64 + 1800));
    let data = 96..image.superblock().inode_table;
    assert_eq!(source.1.lock().unwrap().iter().filter(|at| data.contains(at)).count(), 5);
}

#[test]
fn no_change_of_one_byte_slips_through_to_a_reader() {
    let mut writer = sample();
    writer.remove("block").unwrap();
    writer.push_file(&text(1, 5000)[..], "block", FILE).unwrap();
    let image = Patched::of(&mut writer);
    let options = Target::ALL.iter().copied().fold(VerifyOptions::new(), VerifyOptions::target);
    let options = options.parallelism(Parallelism::threads(1));
    let it = image.superblock();
    let mut failed = 0;
    for at in (4..96).chain(it.inode_table as usize..it.bytes_used as usize) {
        for amount in [1, 0x80] {
            let bytes = image.add(at, 1, amount).bytes;
            let Ok(opened) = OpenOptions::new().offset(0).open_source(bytes) else { continue };
            let Ok(report) = opened.verify(&options) else { continue };
            let listing = ListOptions::new().sha256(true).parallelism(Parallelism::threads(1));
            let reads = opened.list(&listing, |_| Ok(())).is_ok();
            assert!(reads || report.errors().any(|it| it.rule() == "damage"), "byte {at}");
            failed += usize::from(!reads);
            // Whatever the answer, there must be one.
            let _ = (opened.usage(), opened.info(), opened.diff(&opened, &Default::default()));
        }
    }
    assert!(failed > 300, "{failed}");
}

#[test]
fn limits_stop_the_check() {
    let bytes = shared_blocks().bytes;
    let options = VerifyOptions::new();
    let verify = |lower: fn(&mut backhand::Limits)| limited(&bytes, lower).verify(&options);
    assert_exceeds(verify(|it| it.max_output_bytes = Some(100_000)), "max-output");
    assert_exceeds(verify(|it| it.max_entries = 3), "max-entries");
    assert_exceeds(verify(|it| it.max_metadata_bytes = Some(300)), "max-metadata");
}

#[test]
fn a_wrong_container_checksum_is_an_error() {
    let payload = bytes_of(&mut sample());
    let mut file = [&b"HDR0"[..], &[0; 24], &payload].concat();
    file.resize(file.len().next_multiple_of(4096), 0);
    let len = file.len() as u32;
    let parts = [1 << 16, 28_u32];
    file[4..8].copy_from_slice(&len.to_le_bytes());
    file[12..20].copy_from_slice(&parts.map(u32::to_le_bytes).concat());
    let rules = |file: &[u8], container| {
        let report =
            Image::from_bytes(file).unwrap().verify(&VerifyOptions::new().container(container));
        report.unwrap().errors().map(|it| it.rule()).collect::<Vec<_>>()
    };
    assert_eq!(rules(&file, true), ["checksum"]);
    assert!(rules(&file, false).is_empty());
    let crc = !crc32fast::hash(&file[12..]);
    file[8..12].copy_from_slice(&crc.to_le_bytes());
    assert!(rules(&file, true).is_empty());
}

#[test]
fn a_branch_filter_only_warns() {
    let image = Image::open(asset("xz-filters.sqfs")).unwrap();
    let report = image.verify(&VerifyOptions::new().target(Target::Linux)).unwrap();
    assert!(report.is_ok());
    assert!(report.findings.iter().any(|it| (it.rule(), it.count()) == ("xz-filter", 8)));
}
