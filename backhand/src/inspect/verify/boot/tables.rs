//! U-Boot unpacks the inode table and the directory table whole. It takes each to reach up to the
//! next position in the superblock, so the second includes the blocks of the fragment table.

use std::ops::Range;

use crate::error::Result;
use crate::image::Image;
use crate::inspect::verify::findings::{Findings, split_damage};
use crate::inspect::verify::rules::{
    FRAGMENT_POSITION, INODE_COMPRESSION, SHORT_METADATA, TABLE_GAP, Target,
};
use crate::model::{Body, METADATA_SIZE, MetaPosition};

const SECTOR_SIZE: u64 = 512;

struct UnpackedBlock {
    position: u64,
    is_short: bool,
    is_compressed: bool,
}

/// Checks the tables of an image without damage.
pub fn check_tables(image: &Image<'_>, findings: &mut Findings) -> Result<()> {
    let it = image.superblock();
    // Both read at this position even if there are no fragments.
    let available = image.available_len();
    if it.frag_table.saturating_add(size_of::<u64>() as u64) > available {
        findings.flag(FRAGMENT_POSITION, None, "the empty fragment table lies outside the image");
    } else if findings.applies(TABLE_GAP) {
        check_directory_table(image, findings)?;
    }
    if findings.applies(TABLE_GAP) {
        check_inode_table(image, findings)?;
    }
    Ok(())
}

fn check_inode_table(image: &Image<'_>, findings: &mut Findings) -> Result<()> {
    let it = image.superblock();
    let root = image.root()?;
    let Some(blocks) = unpack(image, it.inode_table..it.dir_table, findings)? else {
        findings.flag(TABLE_GAP, None, "the blocks of the inode table do not run up to the next");
        return Ok(());
    };
    // Plain blocks are put 8 KiB apart, but a compressed one right after the last compressed one.
    let is_misplaced = |pair: &&[UnpackedBlock]| !pair[0].is_compressed && pair[1].is_compressed;
    if let Some([_, block]) = blocks.windows(2).find(is_misplaced) {
        let at = block.position;
        let fault = format_args!("the compressed inode block at byte {at} follows a plain one");
        findings.flag(INODE_COMPRESSION, None, fault);
    }
    let up_to_root = &blocks[..blocks.partition_point(|it| it.position <= root.trailer.block)];
    if let Some((last, before)) = up_to_root.split_last()
        && !last.is_compressed
        && let Some(short) = before.iter().find(|block| block.is_short)
    {
        flag_short("inode", short, findings);
    }
    Ok(())
}

fn check_directory_table(image: &Image<'_>, findings: &mut Findings) -> Result<()> {
    let it = image.superblock();
    let root_block = match image.root()?.body {
        Body::Dir(root) if root.size > image.dialect().listing_surplus() => {
            MetaPosition::of(it.dir_table, root.listing).block
        }
        // There is nothing to load.
        _ => return Ok(()),
    };
    let blocks = unpack(image, it.dir_table..it.frag_table, findings)?.unwrap_or_default();
    match blocks.iter().position(|block| block.position == root_block) {
        // A listing is sought as if each compressed block before it had unpacked to 8 KiB.
        Some(root) => {
            if let Some(short) = blocks[..root].iter().find(|it| it.is_short && it.is_compressed) {
                flag_short("directory", short, findings);
            }
        }
        None if it.frag_count == 0 => {
            let fault = "the empty fragment table is not placed at the end of the directory table";
            findings.flag(FRAGMENT_POSITION.only_for(Target::UBoot), None, fault);
        }
        None => {
            let fault =
                "the blocks of the directory and fragment tables do not run up to the index";
            findings.flag(TABLE_GAP, None, fault);
        }
    }
    Ok(())
}

fn flag_short(table: &str, block: &UnpackedBlock, findings: &mut Findings) {
    let at = block.position;
    let fault = format_args!("the {table} block at byte {at} holds less than 8 KiB");
    findings.flag(SHORT_METADATA.only_for(Target::UBoot), None, fault);
}

/// The whole blocks that U-Boot gets out of a table, or `None` if it meets anything else there.
fn unpack(
    image: &Image<'_>,
    table: Range<u64>,
    findings: &mut Findings,
) -> Result<Option<Vec<UnpackedBlock>>> {
    let mut blocks = Vec::new();
    let mut position = table.start;
    // U-Boot reads whole sectors, and takes a first block even from an empty table.
    let read_end = table.end.checked_next_multiple_of(SECTOR_SIZE).unwrap_or(u64::MAX);
    while position < table.end || position == table.start {
        let Ok(block) = split_damage(image.metadata_block(position, "metadata"))? else {
            return Ok(None);
        };
        findings.budget.spend((block.bytes.len() + size_of::<UnpackedBlock>()) as u64)?;
        let is_compressed = image.metadata_payload(position, "metadata")?.compressed;
        if block.next > read_end {
            return Ok((!is_compressed).then_some(blocks));
        }
        let is_short = block.bytes.len() < METADATA_SIZE;
        blocks.push(UnpackedBlock { position, is_short, is_compressed });
        position = block.next;
    }
    Ok(Some(blocks))
}
