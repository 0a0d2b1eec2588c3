//! Inodes: each one's fields, and how they are numbered and stored.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::boot;
use super::findings::{DamageNote, Findings, split_damage};
use super::rules::{
    EMPTY_FILE, EMPTY_TAIL, EXPORT_ENTRY, INODE_COUNT, INODE_REUSED, INODE_ZERO, LINK_COUNT,
    LINK_TARGET, MODE_BITS, ROOT_NUMBER, SPARSE_COUNT, Target, XATTR_NAMESPACE,
};
use crate::error::Result;
use crate::format::RecordSource;
use crate::format::tables::integer;
use crate::format::xattr::{SET_RECORD_LEN, XattrSetRecord};
use crate::image::{DirEntry, Image};
use crate::model::{Body, MetaPosition};

/// Linux reads a link's target, and the NUL after it, into one page.
const SMALLEST_PAGE: usize = 4096;

/// The inodes that the walk has met.
#[derive(Default)]
pub(super) struct InodeChecker {
    /// By reference: the stored link count less the names met, for all but directories.
    missing_names: HashMap<u64, i64>,
    /// By inode number: the reference, which is the inode's position in its table.
    references: HashMap<u32, u64>,
    /// For each set of xattrs that has been read, what is damaged in it.
    xattr_sets: HashMap<u32, Option<DamageNote>>,
}

impl InodeChecker {
    /// Checks the entry's inode, and returns whether this is its first name.
    pub fn visit(
        &mut self,
        image: &Image<'_>,
        entry: &DirEntry,
        findings: &mut Findings,
    ) -> Result<bool> {
        let inode = &entry.metadata;
        let path = Some(entry.path_bytes());
        if let Some(index) = inode.xattr_index {
            let fault = match self.xattr_sets.entry(index) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    slot.insert(split_damage(check_xattrs(image, index, path, findings))?.err())
                }
            };
            if let Some(fault) = fault {
                findings.damage(path, fault.clone())?;
            }
        }
        match self.missing_names.entry(inode.reference) {
            Entry::Occupied(known) => {
                *known.into_mut() -= 1;
                return Ok(false);
            }
            Entry::Vacant(slot) => {
                slot.insert(if inode.is_dir() { 0 } else { i64::from(inode.links) - 1 })
            }
        };
        if self.references.insert(inode.number, inode.reference).is_some() {
            let fault = format_args!("another inode has the same number, {}", inode.number);
            findings.flag(INODE_REUSED, path, fault);
        }
        if findings.has_targets() {
            check_fields(image, entry, findings)?;
            split_damage(boot::check_inode_extent(image, entry, findings))?.unwrap_or_default();
        }
        Ok(true)
    }

    /// Compares the tables with the inodes of a walk that met no damage.
    pub fn finish(&self, image: &Image<'_>, exports: bool, findings: &mut Findings) -> Result<()> {
        let found = self.missing_names.len() as u64;
        let counted = image.superblock().inode_count;
        if found != u64::from(counted) {
            // Inodes without a name do no harm, if the table can hold them at a generous 64 to
            // the stored byte.
            let table_len = image.superblock().dir_table - image.superblock().inode_table;
            let is_possible = found < counted.into() && u64::from(counted) / 64 <= table_len;
            let rule = if is_possible { INODE_COUNT.as_warning() } else { INODE_COUNT };
            let fault = format_args!("the superblock counts {counted} inodes, the tree {found}");
            findings.flag(rule, None, fault);
        }
        if exports {
            let checked = self.check_exports(image, findings);
            findings.note_damage(checked)?;
        }
        if findings.applies(LINK_COUNT) && self.missing_names.values().any(|missing| *missing != 0)
        {
            for entry in image.walk() {
                let entry = entry?;
                if self.missing_names.get(&entry.metadata.reference).is_some_and(|it| *it != 0) {
                    let links = entry.metadata.links;
                    let fault = format_args!("the link count, {links}, is not the number of names");
                    findings.flag(LINK_COUNT, Some(&entry.path), fault);
                }
            }
        }
        boot::check_inode_search(
            image,
            self.missing_names.keys().copied(),
            &self.references,
            findings,
        )
    }

    /// The export table maps inode numbers to references, so that NFS can find an inode by its number.
    fn check_exports(&self, image: &Image<'_>, findings: &mut Findings) -> Result<()> {
        let superblock = image.superblock();
        let mut word = [0; 8];
        let mut table = image.table_cursor(superblock.export_table, 0, "the export table")?;
        for number in 1..=superblock.inode_count {
            let byte = u64::from(number - 1) * 8;
            if byte.is_multiple_of(crate::model::METADATA_SIZE as u64) {
                table = image.table_cursor(superblock.export_table, byte, "the export table")?;
            }
            table.fill(&mut word)?;
            let exported = integer(&word, image.dialect().endian);
            if self.references.get(&number).is_some_and(|reference| *reference != exported) {
                let fault = format_args!("the export table misplaces inode {number}");
                findings.flag(EXPORT_ENTRY, None, fault);
            }
        }
        Ok(())
    }
}

fn check_fields(image: &Image<'_>, entry: &DirEntry, findings: &mut Findings) -> Result<()> {
    let inode = &entry.metadata;
    let path = Some(entry.path_bytes());
    let superblock = image.superblock();
    if inode.number == 0 {
        findings.flag(INODE_ZERO, path, "the inode number is 0");
    }
    if entry.depth == 0 && inode.number != superblock.inode_count {
        let number = inode.number;
        let count = superblock.inode_count;
        findings.flag(ROOT_NUMBER, path, format_args!("the root is inode {number}, not {count}"));
    }
    let position = MetaPosition::of(superblock.inode_table, inode.reference);
    if image.dialect().mode_has_type_bits(&mut image.cursor(position, "an inode"))? {
        findings.flag(MODE_BITS, path, "the mode holds type bits beside the permissions");
    }
    match &inode.body {
        Body::Symlink(target) if target.len() >= SMALLEST_PAGE => {
            let is_refused = target.len() > SMALLEST_PAGE;
            let rule = if is_refused { LINK_TARGET } else { LINK_TARGET.as_warning() };
            findings.flag(rule, path, "the link target is longer than 4095 bytes");
        }
        Body::File(file) => {
            if file.size == 0 {
                findings.flag(EMPTY_FILE, path, "the file is empty, so loading it fails");
            }
            if let Some(tail) = file.tail.filter(|_| file.tail_len(image.block_size()) == 0) {
                let exists = tail.fragment < superblock.frag_count;
                let rule = if exists { EMPTY_TAIL.only_for(Target::Linux) } else { EMPTY_TAIL };
                findings.flag(rule, path, "the file has a fragment, but no bytes in it");
            }
            if file.sparse > file.size {
                findings.flag(
                    SPARSE_COUNT,
                    path,
                    "holes are said to save more than the file's size",
                );
            }
        }
        _ => {}
    }
    Ok(())
}

fn check_xattrs(
    image: &Image<'_>,
    index: u32,
    path: Option<&[u8]>,
    findings: &mut Findings,
) -> Result<()> {
    let xattrs = image.xattr_set(index, &mut findings.budget)?;
    // The table has a header as long as an entry, and then each set's position, count and size.
    let table = image.superblock().xattr_table + SET_RECORD_LEN as u64;
    let mut cursor =
        image.table_cursor(table, u64::from(index) * SET_RECORD_LEN as u64, "an xattr")?;
    let stored = u64::from(XattrSetRecord::read(&mut cursor, image.dialect().endian)?.count);
    if stored > xattrs.len() as u64 {
        findings.flag(XATTR_NAMESPACE, path, "an xattr of an unknown namespace stays hidden");
    }
    Ok(())
}
