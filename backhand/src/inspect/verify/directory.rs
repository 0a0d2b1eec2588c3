//! A directory's listing as it is stored: its order, its index and its numbers.

use super::boot::{self, ListingReach, SymlinkChecker};
use super::findings::{Findings, split_damage};
use super::rules::{
    DIRECTORY_INDEX, DIRECTORY_SIZE, ENTRY_NUMBER, ENTRY_TYPE, LINK_COUNT, NAME_LENGTH, NAME_ORDER,
    PARENT_NUMBER, Target,
};
use crate::error::Result;
use crate::format::RecordSource;
use crate::format::directory::IndexRecord;
use crate::image::{DirEntry, Image};
use crate::model::{Body, DirBody, FileType, MetaPosition, name};

/// Checks the index of a large directory, which says where in the listing some of the names begin.
/// A walk ignores it, but a lookup by path trusts it.
pub(super) fn check_index(
    image: &Image<'_>,
    entry: &DirEntry,
    dir: &DirBody,
    findings: &mut Findings,
) -> Result<()> {
    let mut previous: Option<IndexRecord> = None;
    for index in image.directory_index(&entry.metadata, dir) {
        let index = index?;
        let mut name = Vec::new();
        findings.budget.spend((size_of::<IndexRecord>() + index.first_name.len()) as u64)?;
        let first =
            findings.budget.metered(|_| image.stored_entries(dir, Some(&index)).next(&mut name));
        let ascends = previous
            .is_none_or(|it| it.position < index.position && it.first_name < index.first_name);
        if split_damage(first)?.is_err() || name != index.first_name || !ascends {
            let fault = "the index does not match the listing, so lookups miss entries";
            findings.flag(DIRECTORY_INDEX, Some(&entry.path), fault);
            break;
        }
        previous = Some(index);
    }
    Ok(())
}

/// Applies the targets' rules. An error is damage that the walk reports too.
pub(super) fn check_listing(
    image: &Image<'_>,
    directory: &DirEntry,
    dir: &DirBody,
    links: &mut SymlinkChecker,
    findings: &mut Findings,
) -> Result<()> {
    let dialect = image.dialect();
    let mut entries = image.stored_entries(dir, None);
    // A second cursor reads the same entries raw, since parsing hides run headers and extended types.
    let start = MetaPosition::of(image.superblock().dir_table, dir.listing);
    let mut raw = image.cursor(start, "");
    let mut reach = ListingReach::new(directory, dir);
    let mut inodes = image.cursor(MetaPosition::default(), "an inode");
    let mut path = directory.path.clone();
    let mut name = Vec::new();
    let mut previous = Vec::new();
    let mut stored = Vec::new();
    let mut remaining = dir.size;
    let mut highest_initial = 0;
    let mut subdirectories = 0_u32;
    while let Some(entry) = entries.next(&mut name)? {
        stored.resize((remaining - entries.remaining()) as usize, 0);
        remaining = entries.remaining();
        findings.budget.spend(stored.len() as u64)?;
        raw.fill(&mut stored)?;
        path.truncate(directory.path.len());
        name::push(&mut path, &name);
        let (header, record) = stored.split_at(stored.len() - name.len() - dialect.entry_len());
        reach.check(&entry, &path, header.len(), record.len(), links, findings);
        let path = Some(path.as_slice());

        if dialect.entry_has_extended_type(record) {
            // GRUB looks at the type only to tell directories and links from the rest.
            let misleads_grub = matches!(entry.file_type, FileType::Dir | FileType::Symlink);
            let rule = if misleads_grub { ENTRY_TYPE } else { ENTRY_TYPE.only_for(Target::Linux) };
            findings.flag(rule, path, "the entry gives an extended type, not the basic one");
        }
        if name.len() > 255 {
            findings.flag(NAME_LENGTH, path, "the name is longer than 255 bytes");
        }
        // Linux starts a lookup where the index says, and gives up at the first name whose first
        // byte is greater.
        if name[0] < highest_initial || name < previous && dir.index_count > 0 {
            findings.flag(NAME_ORDER, path, "the name is out of order, so lookups miss it");
        } else if name < previous {
            findings.flag(NAME_ORDER.as_warning(), path, "the name is out of order");
        }
        highest_initial = highest_initial.max(name[0]);

        let inode = findings.budget.metered(|_| image.read_inode(&mut inodes, entry.reference))?;
        if inode.number != entry.number {
            let fault = format_args!("inode {} is listed as {}", inode.number, entry.number);
            findings.flag(ENTRY_NUMBER, path, fault);
        }
        if matches!(inode.body, Body::Dir(child) if child.parent != directory.metadata.number) {
            findings.flag(PARENT_NUMBER, path, "the parent's number is wrong, which breaks NFS");
        }
        subdirectories += u32::from(entry.file_type == FileType::Dir);
        std::mem::swap(&mut name, &mut previous);
        name.clear();
    }

    let path = Some(directory.path_bytes());
    let metadata = &directory.metadata;
    if previous.is_empty() && remaining != dialect.listing_surplus() {
        let fault = "the directory is empty but its size is not 3, so it shows another's entries";
        findings.flag(DIRECTORY_SIZE, path, fault);
    }
    // A directory is linked from its parent, from its own `.` and from each subdirectory's `..`.
    if metadata.links != subdirectories + 2 {
        let fault =
            format_args!("the link count is {}, not {}", metadata.links, subdirectories + 2);
        findings.flag(LINK_COUNT, path, fault);
    }
    boot::check_listing_extent(image, directory, start, raw.position(), findings)
}
