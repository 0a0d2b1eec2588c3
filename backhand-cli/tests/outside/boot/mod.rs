//! `verify --for grub` and `--for u-boot` against those programs, in both directions.
//!
//! `scripts/install-boot-loaders DIRECTORY` installs them; set `U_BOOT` to `DIRECTORY/u-boot.bin`.

#[path = "../../../../backhand/tests/api/inspect/boot/cases/mod.rs"]
mod cases;
#[path = "../../../../backhand/tests/api/inspect/encoded.rs"]
mod encoded;
mod loaders;
mod probe;
mod written;

use std::fs;
use std::path::Path;

use backhand::Image;
use serde_json::Value;

use crate::support::{ours, scratch};
use probe::{Probe, probes};

type Loader = fn(&Path, &[Probe]) -> Vec<bool>;

/// How much of an image a boot loader reads rightly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reads {
    All,
    Some,
    Nothing,
}

/// Asserts that `verify` agrees with GRUB and U-Boot, and returns how each of them fares.
#[track_caller]
fn assert_agreement(name: &str, image: &Path) -> [Reads; 2] {
    let loaders: [(&str, Loader); 2] = [("grub", loaders::grub), ("u-boot", loaders::u_boot)];
    loaders.map(|(reader, loader)| {
        let (passes, findings) = verify(reader, image);
        let suspects: Vec<_> =
            findings.iter().filter_map(|it| it["path"].as_str()).map(Path::new).collect();
        let probes = probes(&Image::open(image).unwrap(), &suspects);
        assert!(!probes.is_empty(), "{name}");
        let answers = probes.iter().zip(loader(image, &probes));
        let wrong: Vec<_> = answers.filter(|it| !it.1).map(|it| it.0.path.as_path()).collect();
        let reads = match wrong.len() {
            0 => Reads::All,
            count if count < probes.len() => Reads::Some,
            _ => Reads::Nothing,
        };
        let is_borne_out = |suspect| wrong.iter().any(|path| path.starts_with(suspect));
        let agrees = match reads {
            Reads::All => passes && findings.is_empty(),
            Reads::Some => !findings.is_empty() && (!passes || suspects.iter().all(is_borne_out)),
            Reads::Nothing => !passes && !findings.is_empty(),
        };
        assert!(agrees, "{name}: {reader} fails on {wrong:?}, and verify finds {findings:#?}");
        reads
    })
}

/// Whether the image passes, and the findings that concern the reader in particular.
fn verify(reader: &str, image: &Path) -> (bool, Vec<Value>) {
    let outcome = ours("backhand").words("verify --json --for").arg(reader).arg(image).output();
    assert!(matches!(outcome.status, Some(0 | 1)), "{}", outcome.stderr);
    let report: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    let findings = report["filesystems"][0]["findings"].as_array().unwrap().iter();
    (outcome.status == Some(0), findings.filter(|it| it["for"][0] == reader).cloned().collect())
}

fn check(cases: Vec<cases::Case>) {
    let directory = scratch();
    let image = directory.path().join("image");
    for case in cases {
        fs::write(&image, &case.image).unwrap();
        let reads = assert_agreement(&case.name, &image);
        for (reader, reads) in ["grub", "u-boot"].into_iter().zip(reads) {
            let is_expected_to_fail = case.findings.iter().any(|it| it.contains(reader));
            assert_eq!(reads != Reads::All, is_expected_to_fail, "{}: {reader}", case.name);
        }
    }
}

#[test]
fn crafted_streams() {
    check(cases::streams());
}

#[test]
fn crafted_tables() {
    check(cases::tables());
}

#[test]
fn crafted_inodes() {
    check(cases::inodes());
}

#[test]
fn crafted_directories() {
    check(cases::directories());
}

#[test]
fn crafted_links() {
    check(cases::links());
}
