//! How far into a listing the boot loaders get. Both go wrong on an extended directory, whose size
//! has 32 bits and lies elsewhere in the inode than the 16 bits of a basic one.

use super::links::{SymlinkChecker, flag_unreachable};
use crate::format::directory::EntryRecord;
use crate::image::DirEntry;
use crate::inspect::verify::findings::Findings;
use crate::inspect::verify::rules::{LARGE_DIRECTORY, Target, VerifyRule, boot_loaders_read};
use crate::model::{DirBody, FileType};

/// A directory's stored size is 3 more than its listing, for the `.` and `..` that are not stored.
const SURPLUS: usize = 3;
/// A listing is a series of runs, each a header of this length and up to 256 entries.
const RUN_HEADER_LEN: usize = 12;

/// Follows one listing, entry by entry.
pub struct ListingReach {
    position: usize,
    run_start: usize,
    /// GRUB reads the runs that begin before this position.
    grub_end: Option<usize>,
    /// The rule to flag for an entry that GRUB does not reach.
    beyond_grub_end: VerifyRule,
    /// On its way to a deeper path, U-Boot sees the entries that begin before this position.
    u_boot_end: Option<usize>,
}

impl ListingReach {
    /// GRUB keeps the low 16 bits of the size. If they are below 3, its subtraction wraps around, and
    /// it reads on without an end.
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
        links: &mut SymlinkChecker,
        findings: &mut Findings,
    ) {
        if header_len > 0 {
            self.run_start = self.position;
        }
        let start = self.position + header_len;
        self.position = start + len;
        if boot_loaders_read(entry.file_type)
            && self.grub_end.is_some_and(|end| self.run_start >= end)
        {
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
