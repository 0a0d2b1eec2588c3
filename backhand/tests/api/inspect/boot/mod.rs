//! The rules for U-Boot and GRUB. The outside tests give the same cases to the real programs.

mod cases;
mod root;

use backhand::Image;
use backhand::inspect::{Target, VerifyOptions, VerifyReport};

use super::patch::outline;
use super::{assert_exceeds, encoded, limited};
use cases::Case;
use cases::craft::{Craft, dir, file, link};

fn options() -> VerifyOptions {
    VerifyOptions::new().target(Target::UBoot).target(Target::Grub)
}

fn verify(image: &[u8]) -> VerifyReport {
    Image::from_bytes(image).unwrap().verify(&options()).unwrap()
}

fn check(cases: Vec<Case>) {
    let differs = |case: &Case| {
        let report = verify(&case.image);
        let name = &case.name;
        let wanted = case.findings;
        (outline(&report) != wanted).then(|| format!("{name}: {wanted:?} in {report:#?}"))
    };
    let differences: Vec<_> = cases.iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn streams() {
    check(cases::streams());
}

#[test]
fn tables() {
    check(cases::tables());
}

#[test]
fn inodes() {
    check(cases::inodes());
}

#[test]
fn directories() {
    check(cases::directories());
}

#[test]
fn links() {
    check(cases::links());
}

#[test]
fn the_link_with_xattrs_is_named() {
    let image = Craft::new(dir([("file", file("a")), ("link", link("file").extended())])).build();
    assert_eq!(verify(&image).findings[0].path_bytes(), Some(&b"/link"[..]));
}

#[test]
fn following_links_is_paid_for() {
    let winding = |number| (format!("{number}"), link(&format!("{}0", "./".repeat(2000))));
    let image = Craft::new(dir((0..20).map(winding))).build();
    let image = limited(&image, |limits| limits.max_metadata_bytes = Some(1 << 20));
    assert!(image.verify(&VerifyOptions::new().target(Target::Linux)).is_ok());
    assert_exceeds(image.verify(&options()), "max-metadata");
}
