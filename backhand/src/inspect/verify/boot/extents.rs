//! Records that go on in the next metadata block. The boot loaders move on to that block only after
//! 8 KiB, so they lose their way at the end of a shorter one.

use std::ops::Range;

use super::super::report::Findings;
use super::super::rules::{Rule, SHORT_METADATA, Target};
use super::inode_search::skip_trailer;
use super::is_read;
use crate::error::Result;
use crate::image::{DirEntry, Image};
use crate::model::{METADATA_SIZE, MetaPosition};

pub fn check_inode_extent(
    image: &Image<'_>,
    entry: &DirEntry,
    findings: &mut Findings,
) -> Result<()> {
    // U-Boot unpacks the whole inode table first, for which `tables` has the rule.
    let (rule, inode) = (SHORT_METADATA.only_for(Target::Grub), &entry.metadata);
    if !is_read(inode.file_type()) || !findings.minds(rule) {
        return Ok(());
    }
    let mut cursor = image.cursor(inode.trailer, "an inode");
    if inode.is_file() {
        findings.budget.metered(|_| skip_trailer(image, inode, &mut cursor))?;
    }
    let start = MetaPosition::of(image.superblock().inode_table, inode.reference);
    // Every path begins at the root.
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

/// `left` spans the blocks that the record runs out of.
fn check(
    image: &Image<'_>,
    entry: &DirEntry,
    record: &str,
    mut left: Range<u64>,
    rule: Rule,
    findings: &mut Findings,
) -> Result<()> {
    while !left.is_empty() && findings.minds(rule) {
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
