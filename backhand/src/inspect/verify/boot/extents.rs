//! Records that go on in the next metadata block. The boot loaders move on to that block only after
//! 8 KiB, so they lose their way at the end of a shorter one.

use std::ops::Range;

use super::inode_search::skip_trailer;
use crate::error::Result;
use crate::image::{DirEntry, Image};
use crate::inspect::verify::findings::Findings;
use crate::inspect::verify::rules::{SHORT_METADATA, Target, VerifyRule, boot_loaders_read};
use crate::model::{METADATA_SIZE, MetaPosition};

pub fn check_inode_extent(
    image: &Image<'_>,
    entry: &DirEntry,
    findings: &mut Findings,
) -> Result<()> {
    // Only GRUB is concerned. U-Boot unpacks the whole inode table first, which `tables` checks.
    let rule = SHORT_METADATA.only_for(Target::Grub);
    let inode = &entry.metadata;
    if !boot_loaders_read(inode.file_type()) || !findings.applies(rule) {
        return Ok(());
    }
    let mut cursor = image.cursor(inode.trailer, "an inode");
    if inode.is_file() {
        findings.budget.metered(|_| skip_trailer(image, inode, &mut cursor))?;
    }
    let start = MetaPosition::of(image.superblock().inode_table, inode.reference);
    // Every path begins at the root, so a fault there hides everything.
    let rule = if entry.depth == 0 { rule } else { rule.as_warning() };
    check(image, entry, "inode", start.block..cursor.position().block, rule, findings)
}

pub fn check_listing_extent(
    image: &Image<'_>,
    directory: &DirEntry,
    start: MetaPosition,
    end: MetaPosition,
    findings: &mut Findings,
) -> Result<()> {
    let rule = SHORT_METADATA.as_warning();
    check(image, directory, "listing", start.block..end.block, rule, findings)
}

/// Flags the record if any block that it fills to the end, which are those in `left`, is short.
fn check(
    image: &Image<'_>,
    entry: &DirEntry,
    record: &str,
    mut left: Range<u64>,
    rule: VerifyRule,
    findings: &mut Findings,
) -> Result<()> {
    while !left.is_empty() && findings.applies(rule) {
        let block = findings.budget.metered(|_| image.metadata_block(left.start, "metadata"))?;
        if block.bytes.len() < METADATA_SIZE {
            let fault = format_args!("the {record} runs out of a block of less than 8 KiB");
            findings.flag(rule, Some(&entry.path), fault);
            break;
        }
        left.start = block.next;
    }
    Ok(())
}
