//! Where the tables lie, and how they are cut into blocks.

use super::craft::{Craft, Node, dir, fifo, file, link, plain_block};
use super::{Case, Findings, among_files, case_with, ordinary};

const GAP: Findings = &["table-gap u-boot"];
const SHORT_FOR_U_BOOT: Findings = &["short-metadata u-boot"];

pub fn tables() -> Vec<Case> {
    [gaps(), empty_fragment_tables(), short_blocks(), mixed_blocks()]
        .into_iter()
        .flatten()
        .collect()
}

fn gaps() -> Vec<Case> {
    let case =
        |name, change: fn(&mut Craft), findings| case_with(name, ordinary(), change, findings);
    // A block of the fragment table has 512 entries.
    let many_files = dir((0..514).map(|it| (format!("{it:03}"), file(&it.to_string()))));
    vec![
        case("no padding", |it| it.padding = 1, &[]),
        case("zeros after the inodes", |it| it.inodes.gap = vec![0; 3], GAP),
        case("zeros after the listings", |it| it.listings.gap = vec![0; 3], GAP),
        case("zeros before the fragment index", |it| it.fragments.gap = vec![0; 3], GAP),
        case("a spare block after the inodes", |it| it.inodes.gap = plain_block(b"spare"), &[]),
        case("a spare block after the listings", |it| it.listings.gap = plain_block(b"spare"), &[]),
        case("a spare block before the index", |it| it.fragments.gap = plain_block(b"spare"), &[]),
        case_with(
            "a spare block within the fragment table",
            many_files,
            |it| it.fragments.inner_gap = plain_block(&[0; 32]),
            &["table-gap? grub"],
        ),
    ]
}

fn empty_fragment_tables() -> Vec<Case> {
    const FOR_U_BOOT: Findings = &["fragment-position u-boot"];
    const FOR_BOTH: Findings = &["fragment-position u-boot grub"];
    let case = |place: &str, position: fn(u64) -> u64, findings| {
        let change = |it: &mut Craft| (it.uses_fragments, it.fragment_position) = (false, position);
        case_with(&format!("no fragments, and their table {place}"), ordinary(), change, findings)
    };
    // The listings of the ordinary tree take 66 bytes, and the block of ids 6.
    vec![
        case("after the listings", |end| end, &[]),
        case("after the ids", |end| end + 6, &[]),
        case("before the listings, in their sector", |end| end - 66, &[]),
        case("at 0", |_| 0, FOR_U_BOOT),
        case("in the padding", |_| 4000, FOR_U_BOOT),
        case("beyond the file", |_| 1 << 20, FOR_BOTH),
        case("marked absent", |_| u64::MAX, FOR_BOTH),
        case_with(
            "no fragments, and their table a sector before the end of the listings",
            three_listings(),
            |it| (it.uses_fragments, it.fragment_position) = (false, |end| end - 512),
            FOR_U_BOOT,
        ),
    ]
}

/// Three directories, each with a listing of 240 bytes.
fn three_listings() -> Node {
    let listing = || dir([("a".repeat(106), file("a")), ("b".repeat(106), file("b"))]);
    dir(["x", "y", "z"].map(|name| (name, listing())))
}

fn short_blocks() -> Vec<Case> {
    let inodes = |name, block_len, compresses: fn(usize) -> bool, findings| {
        // Each inode takes 32 bytes.
        let files = (1..6).map(|it| (it.to_string(), file(&format!("content {it}"))));
        // With half of the root's inode, U-Boot takes all listings for the root's. A name that
        // occurs twice shows it.
        let root = dir([("0".to_string(), dir([("1", file("inner"))]))].into_iter().chain(files));
        let change =
            |it: &mut Craft| (it.inodes.block_len, it.inodes.compresses) = (block_len, compresses);
        case_with(name, root, change, findings)
    };
    let listings = |name, block_len, compresses: fn(usize) -> bool, findings| {
        let change = |it: &mut Craft| {
            (it.listings.block_len, it.listings.compresses) = (block_len, compresses)
        };
        case_with(name, three_listings(), change, findings)
    };
    vec![
        inodes("short compressed inode blocks", 128, |_| true, &[]),
        inodes("short plain inode blocks", 128, |_| false, SHORT_FOR_U_BOOT),
        inodes("a plain inode block after a short one", 128, |it| it == 0, SHORT_FOR_U_BOOT),
        inodes("an inode cut by a short block", 144, |_| true, &["short-metadata? grub"]),
        inodes(
            "the root cut by a short block",
            240,
            |_| false,
            &["short-metadata grub", "short-metadata u-boot"],
        ),
        listings("short plain directory blocks", 240, |_| false, &[]),
        listings("short compressed directory blocks", 240, |it| it < 3, SHORT_FOR_U_BOOT),
        listings(
            "a listing cut by a short block",
            400,
            |_| false,
            &["short-metadata? u-boot grub"],
        ),
    ]
}

fn mixed_blocks() -> Vec<Case> {
    let inodes = |name, compresses: fn(usize) -> bool, findings| {
        let links = dir((0..5).map(|it| (it.to_string(), link(&"t".repeat(4000)))));
        case_with(name, among_files(links), |it| it.inodes.compresses = compresses, findings)
    };
    let listing = || {
        dir((0..30).map(|it| (format!("{it:0200}"), if it % 29 == 0 { file("f") } else { fifo() })))
    };
    vec![
        inodes("plain inode blocks after a compressed one", |it| it == 0, &[]),
        inodes(
            "compressed inode blocks after a plain one",
            |it| it > 0,
            &["inode-compression u-boot"],
        ),
        inodes(
            "a plain inode block between compressed ones",
            |it| it != 1,
            &["inode-compression u-boot"],
        ),
        case_with(
            "a plain directory block between compressed ones",
            dir(["x", "y", "z"].map(|name| (name, listing()))),
            |it| it.listings.compresses = |index| index != 1,
            &[],
        ),
    ]
}
