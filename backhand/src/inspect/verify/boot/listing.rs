//! How far into a listing the boot loaders get. Both go wrong on an extended directory, whose size
//! has 32 bits and lies elsewhere in the inode than the 16 bits of a basic one.

use super::super::report::Findings;
use super::super::rules::{EXTENDED_DIRECTORY, LARGE_DIRECTORY, Rule, Target};
use super::{Links, is_read};
use crate::format::directory::EntryRecord;
use crate::image::DirEntry;
use crate::model::{DirBody, FileType};

/// What a stored size adds to the length of the listing.
const SURPLUS: usize = 3;
/// A listing is a series of runs, each a header of this length and up to 256 entries.
const RUN_HEADER_LEN: usize = 12;

/// Follows one listing, entry by entry.
pub struct ListingReach {
    position: usize,
    run_start: usize,
    /// GRUB reads the runs that begin before this position.
    grub_end: Option<usize>,
    /// What an entry in a later run breaks.
    beyond_grub_end: Rule,
    /// On its way to a deeper path, U-Boot sees the entries that begin before this position.
    u_boot_end: Option<usize>,
}

impl ListingReach {
    /// A size so small that subtracting from it wraps around sets no end.
    pub fn new(directory: &DirEntry, dir: &DirBody) -> Self {
        let grub_end = usize::from(dir.size as u16).checked_sub(SURPLUS);
        // U-Boot too believes 16 bits that mean an empty directory, except at the root.
        let beyond_grub_end = match (grub_end, directory.depth) {
            (Some(0), 0) => LARGE_DIRECTORY.only_for(Target::Grub),
            (Some(0), _) => LARGE_DIRECTORY.as_warning(),
            _ => LARGE_DIRECTORY.as_warning().only_for(Target::Grub),
        };
        // Where a basic inode has its size, an extended one has the listing's block.
        let mistaken_size = usize::from((dir.listing >> 16) as u16);
        let is_misled = directory.metadata.extended && mistaken_size >= RUN_HEADER_LEN;
        Self {
            position: 0,
            run_start: 0,
            grub_end,
            beyond_grub_end,
            u_boot_end: is_misled.then_some(mistaken_size),
        }
    }

    /// Takes the next entry, which is `len` bytes long after the header of a new run, if any.
    pub fn check(
        &mut self,
        entry: &EntryRecord,
        path: &[u8],
        header_len: usize,
        len: usize,
        links: &mut Links,
        findings: &mut Findings,
    ) {
        if header_len > 0 {
            self.run_start = self.position;
        }
        let start = self.position + header_len;
        self.position = start + len;
        if is_read(entry.file_type) && self.grub_end.is_some_and(|end| self.run_start >= end) {
            let fault = "the entry is not found, as a listing of over 64 KiB is cut short";
            findings.flag(self.beyond_grub_end, Some(path), fault);
        }
        let margin = if header_len > 0 && self.run_start > 0 { SURPLUS } else { 0 };
        if self.u_boot_end.is_some_and(|end| start + margin >= end) {
            match entry.file_type {
                FileType::Dir => flag_unreachable(path, findings),
                FileType::Symlink => links.note_late(entry.reference),
                _ => {}
            }
        }
    }
}

pub(super) fn flag_unreachable(path: &[u8], findings: &mut Findings) {
    let fault =
        "nothing in it is found, as it comes late in a directory that is large or has xattrs";
    findings.flag(EXTENDED_DIRECTORY, Some(path), fault);
}
