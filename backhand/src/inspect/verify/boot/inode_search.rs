//! U-Boot ignores the references to inodes. It finds an inode by its number, stepping from the
//! start of the table over as many records as the superblock counts.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::format::RecordSource;
use crate::image::Image;
use crate::inspect::verify::findings::{Findings, split_damage};
use crate::inspect::verify::rules::{INODE_GAP, LINK_XATTRS};
use crate::model::{Body, MetaPosition, Metadata};

/// `named` has the reference of each inode that a directory names, and `references` them by number.
pub fn check_inode_search(
    image: &Image<'_>,
    named: impl Iterator<Item = u64>,
    references: &HashMap<u32, u64>,
    findings: &mut Findings,
) -> Result<()> {
    if !findings.applies(INODE_GAP) {
        return Ok(());
    }
    match split_damage(search(image, named.collect(), references, findings))? {
        Ok(SearchEnd::FoundAll) => {}
        Ok(SearchEnd::ExtendedLink(reference)) => {
            let link = image.walk().flatten().find(|it| it.metadata.reference == reference);
            let fault =
                "the link has an extended inode, as for xattrs, which hides all later inodes";
            findings.flag(LINK_XATTRS, link.as_ref().map(|it| it.path_bytes()), fault);
        }
        Ok(SearchEnd::Astray) | Err(_) => {
            let fault = "gaps or records without a name in the inode table hide other inodes";
            findings.flag(INODE_GAP, None, fault);
        }
    }
    Ok(())
}

enum SearchEnd {
    FoundAll,
    /// U-Boot does not step over the xattr index that follows the target of this link.
    ExtendedLink(u64),
    Astray,
}

fn search(
    image: &Image<'_>,
    mut wanted: HashSet<u64>,
    references: &HashMap<u32, u64>,
    findings: &mut Findings,
) -> Result<SearchEnd> {
    let superblock = image.superblock();
    let mut cursor = image.cursor(MetaPosition::default(), "an inode");
    let mut reference = 0;
    for _ in 0..superblock.inode_count {
        let inode = findings.budget.metered(|budget| {
            budget.spend(size_of::<u64>() as u64)?;
            let inode = image.read_inode(&mut cursor, reference)?;
            skip_trailer(image, &inode, &mut cursor).map(|()| inode)
        })?;
        let is_named = wanted.remove(&reference);
        if wanted.is_empty() {
            return Ok(SearchEnd::FoundAll);
        }
        if inode.extended && matches!(inode.body, Body::Symlink(_)) {
            return Ok(SearchEnd::ExtendedLink(reference));
        }
        // A record without a name does harm if it is found in the place of one that comes later.
        if !is_named && references.get(&inode.number).is_some_and(|it| wanted.contains(it)) {
            break;
        }
        // A reference is the block's position in the table, above 16 bits of offset within the block.
        let end = cursor.position();
        let block = image.metadata_block(end.block, "an inode")?;
        reference = if usize::from(end.offset) == block.bytes.len() {
            (block.next - superblock.inode_table) << 16
        } else {
            (end.block - superblock.inode_table) << 16 | u64::from(end.offset)
        };
    }
    Ok(SearchEnd::Astray)
}

/// Moves past a file's block list or a directory's index.
pub(super) fn skip_trailer(
    image: &Image<'_>,
    inode: &Metadata,
    source: &mut impl RecordSource,
) -> Result<()> {
    let dialect = image.dialect();
    match &inode.body {
        Body::File(file) => (0..file.block_count(image.block_size()))
            .try_for_each(|_| dialect.read_block(source, 0).map(drop)),
        Body::Dir(dir) => {
            (0..dir.index_count).try_for_each(|_| dialect.read_index(source).map(drop))
        }
        _ => Ok(()),
    }
}
