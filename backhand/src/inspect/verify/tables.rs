//! The lookup tables, and the order of all tables.
//!
//! A lookup table (fragments, exports, ids, xattrs) is a row of metadata blocks and then an index of
//! their positions. The superblock points at the index.

use super::findings::{Findings, split_damage};
use super::rules::{FRAGMENT_GAP, TABLE_INDEX, TABLE_ORDER};
use super::streams::StreamRules;
use crate::error::{BackhandError, Damage, Result};
use crate::format::xattr::SET_RECORD_LEN;
use crate::image::Image;
use crate::model::{ABSENT, METADATA_SIZE};

/// The furthest that a metadata block can lie from the next: 8 KiB uncompressed, and a 2-byte header.
const MAX_STRIDE: u64 = METADATA_SIZE as u64 + 2;

/// Whether the fragment and export tables could be read in full.
pub(super) struct ReadableTables {
    pub fragments: bool,
    pub exports: bool,
}

/// Where a lookup table lies.
struct TableSpan {
    name: &'static str,
    first_block: u64,
    index_end: u64,
    /// Whether its blocks follow each other without a gap.
    is_packed: bool,
}

pub(super) struct TableChecker<'r, 'a> {
    pub image: &'r Image<'a>,
    pub streams: Option<StreamRules>,
    pub findings: &'r mut Findings,
}

impl TableChecker<'_, '_> {
    pub fn check(&mut self) -> Result<ReadableTables> {
        let _span = tracing::debug_span!("tables").entered();
        let image = self.image;
        let it = *self.image.superblock();
        let len = |count: u32, entry_len: usize| u64::from(count) * entry_len as u64;
        let fragment_len = len(it.frag_count, image.dialect().fragment_entry_len());
        let export_len = if it.export_table == ABSENT { 0 } else { len(it.inode_count, 8) };
        let id_len =
            if image.dialect().has_one_id_table() { len(it.id_count.into(), 4) } else { 0 };
        let xattr_header = self.findings.note_damage(image.xattr_header())?.flatten();
        let xattr_len = xattr_header.map_or(0, |header| len(header.count, SET_RECORD_LEN));

        let fragments = self.lookup("the fragment table", it.frag_table, 0, fragment_len)?;
        let exports = self.lookup("the export table", it.export_table, 0, export_len)?;
        let ids = self.lookup("the id table", it.id_table, 0, id_len)?;
        let xattrs =
            self.lookup("the xattr table", it.xattr_table, SET_RECORD_LEN as u64, xattr_len)?;
        let readable =
            ReadableTables { fragments: fragments.is_some(), exports: exports.is_some() };
        if !self.findings.has_targets() || self.findings.has_damage() {
            return Ok(readable);
        }

        // Linux goes backwards from the end, and wants each table to end where the next begins.
        let mut next = it.bytes_used;
        match (xattr_header, xattrs) {
            (Some(header), Some(table)) => {
                self.ends_at(&table, next);
                if header.start >= table.first_block {
                    self.findings.flag(TABLE_ORDER, None, "the xattrs do not precede their table");
                }
                self.chain(header.start, table.first_block)?;
                next = header.start;
            }
            (Some(_), None) => self.findings.flag(TABLE_INDEX, None, "the xattr table is empty"),
            (None, _) => {}
        }
        for table in [ids, exports].into_iter().flatten() {
            self.ends_at(&table, next);
            next = table.first_block;
        }
        self.check_fragments(fragments, next)?;
        Ok(readable)
    }

    /// Checks the fragment table, which `next` follows, and the two tables before it.
    fn check_fragments(&mut self, fragments: Option<TableSpan>, next: u64) -> Result<()> {
        let it = *self.image.superblock();
        let mut listings_end = next;
        if let Some(table) = fragments {
            if table.index_end > next {
                self.findings.flag(TABLE_ORDER, None, "the fragment table overlaps the next one");
            }
            if !table.is_packed {
                let fault = "the fragment table has a gap, behind which no fragment is found";
                self.findings.flag(FRAGMENT_GAP, None, fault);
            }
            listings_end = table.first_block;
        } else if (it.dir_table..=next).contains(&it.frag_table) {
            listings_end = it.frag_table;
        }
        if it.dir_table > listings_end {
            self.findings.flag(TABLE_ORDER, None, "a lookup table precedes the directory table");
        }
        self.chain(it.inode_table, it.dir_table)?;
        self.chain(it.dir_table, listings_end)
    }

    fn ends_at(&mut self, table: &TableSpan, next: u64) {
        if table.index_end != next {
            let TableSpan { name, index_end, .. } = table;
            let fault = format_args!("{name} ends at byte {index_end} instead of {next}");
            self.findings.flag(TABLE_ORDER, None, fault);
        }
    }

    /// Reads a table of `len` bytes whose index follows a header at `position`. `None` means that
    /// it is empty or damaged.
    fn lookup(
        &mut self,
        name: &'static str,
        position: u64,
        header_len: u64,
        len: u64,
    ) -> Result<Option<TableSpan>> {
        if len == 0 {
            return Ok(None);
        }
        let extent = self.read_lookup(name, position, position.saturating_add(header_len), len);
        self.findings.note_damage(extent)
    }

    fn read_lookup(
        &mut self,
        name: &'static str,
        position: u64,
        index: u64,
        len: u64,
    ) -> Result<TableSpan> {
        let slots = len.div_ceil(METADATA_SIZE as u64);
        let index_len = slots * self.image.dialect().index_width() as u64;
        self.image.window().check(index, index_len, name)?;
        let first_block = self.image.table_block(index, 0, name)?;
        let mut at = first_block;
        let mut is_packed = true;
        for slot in 1..=slots {
            let (found, end) = self.block(at, name)?;
            let wanted = (len - (slot - 1) * METADATA_SIZE as u64).min(METADATA_SIZE as u64);
            if (found as u64) < wanted {
                let fault = format!("a block of {name} holds {found} bytes instead of {wanted}");
                return Err(BackhandError::damaged(Damage::Table, fault).at(at));
            }
            let next =
                if slot == slots { position } else { self.image.table_block(index, slot, name)? };
            // Of the fragment table, Linux checks only that it begins before its index.
            let is_fragments = index == self.image.superblock().frag_table;
            let is_in_order = if is_fragments {
                first_block < position
            } else {
                (1..=MAX_STRIDE).contains(&next.saturating_sub(at))
            };
            if !is_in_order {
                let fault = format_args!("the blocks of {name} are out of order or too far apart");
                self.findings.flag(TABLE_INDEX, None, fault);
            }
            is_packed &= end == next || slot == slots;
            at = next;
        }
        Ok(TableSpan { name, first_block, index_end: index + index_len, is_packed })
    }

    /// Checks the blocks from `start` to `end`. Damage in them is left to the entries that it hits.
    fn chain(&mut self, start: u64, end: u64) -> Result<()> {
        let mut at = start;
        while at < end {
            let Ok((_, next)) = split_damage(self.block(at, "metadata"))? else { break };
            at = next;
        }
        Ok(())
    }

    /// Returns the expanded length of a metadata block, and where it ends.
    fn block(&mut self, position: u64, what: &str) -> Result<(usize, u64)> {
        let block = self.image.metadata_block(position, what)?;
        self.findings.budget.spend(block.bytes.len() as u64)?;
        if let Some(streams) = self.streams {
            let payload = self.image.metadata_payload(position, what)?;
            for (rule, fault) in streams.check(self.image, &payload, &block.bytes, METADATA_SIZE)? {
                self.findings.flag(rule, None, fault);
            }
        }
        Ok((block.bytes.len(), block.next))
    }
}
