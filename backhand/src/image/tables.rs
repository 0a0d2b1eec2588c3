//! The tables that are looked up by number: ids, fragments and exported inodes.

use super::caches::Ids;
use super::{Cursor, Image};
use crate::error::{BackhandError, Damage, Result};
use crate::format::RecordSource;
use crate::format::tables::integer;
use crate::model::{ABSENT, Block, METADATA_SIZE, MetaPosition, Metadata};

impl Ids {
    pub fn owner(&self, uid_index: u16, gid_index: Option<u16>) -> Result<(u32, u32)> {
        let id = |table: &[u32], index: u16| {
            table.get(usize::from(index)).copied().ok_or_else(|| {
                BackhandError::damaged(
                    Damage::Table,
                    format!("id index {index} is beyond the id table"),
                )
            })
        };
        let uid = id(&self.uids, uid_index)?;
        Ok((uid, gid_index.map_or(Ok(uid), |index| id(&self.gids, index))?))
    }
}

impl<'a> Image<'a> {
    /// The position of block `slot` of a lookup table. Such a table is a row of metadata blocks, and
    /// the superblock points to an uncompressed `index` of their positions.
    pub(crate) fn table_block(&self, index: u64, slot: u64, what: &str) -> Result<u64> {
        let mut buffer = [0; 8];
        let word = &mut buffer[..self.dialect().index_width()];
        match self.window().read(word, index.saturating_add(slot * word.len() as u64), what) {
            Ok(()) => Ok(integer(word, self.dialect().endian)),
            Err(cut @ BackhandError::Corrupt { .. }) if self.window().is_cut => {
                self.recover_table_block(index, slot)?.ok_or(cut)
            }
            Err(error) => Err(error),
        }
    }

    /// A cursor at byte `byte` of the table whose index lies at `index`.
    pub(crate) fn table_cursor(
        &self,
        index: u64,
        byte: u64,
        what: &'static str,
    ) -> Result<Cursor<'a>> {
        let block = self.table_block(index, byte / METADATA_SIZE as u64, what)?;
        Ok(self.cursor(MetaPosition { block, offset: (byte % METADATA_SIZE as u64) as u16 }, what))
    }

    pub(crate) fn ids(&self) -> Result<&Ids> {
        if let Some(ids) = self.0.caches.ids.get() {
            return Ok(ids);
        }
        let ids = match self.read_id_tables() {
            Err(BackhandError::Corrupt { .. }) if self.window().is_cut => {
                let zeros = vec![0; 1 << u16::BITS];
                Ids { uids: zeros.clone(), gids: zeros, are_lost: true }
            }
            other => other?,
        };
        Ok(self.0.caches.ids.get_or_init(|| ids))
    }

    fn read_id_tables(&self) -> Result<Ids> {
        let superblock = self.superblock();
        let uids = self.read_ids(superblock.id_table, superblock.id_count)?;
        let gids = if self.dialect().has_one_id_table() {
            uids.clone()
        } else {
            self.read_ids(superblock.gid_table, superblock.gid_count)?
        };
        Ok(Ids { uids, gids, are_lost: false })
    }

    fn read_ids(&self, table: u64, count: u16) -> Result<Vec<u32>> {
        const WHAT: &str = "the id table";
        let mut bytes = vec![0; 4 * usize::from(count)];
        for (byte, chunk) in (0..).step_by(METADATA_SIZE).zip(bytes.chunks_mut(METADATA_SIZE)) {
            // Before version 4, the ids are a plain array of at most 255.
            if self.dialect().has_one_id_table() {
                self.table_cursor(table, byte, WHAT)?.fill(chunk)?;
            } else {
                self.window().read(chunk, table, WHAT)?;
            }
        }
        Ok(bytes.chunks(4).map(|word| integer(word, self.dialect().endian) as u32).collect())
    }

    pub(crate) fn fragment_block(&self, number: u32) -> Result<Block> {
        let superblock = self.superblock();
        if number >= superblock.frag_count {
            let fault = format!("fragment {number} is beyond the fragment table");
            return Err(BackhandError::damaged(Damage::Table, fault));
        }
        let byte = u64::from(number) * self.dialect().fragment_entry_len() as u64;
        let mut cursor = self.table_cursor(superblock.frag_table, byte, "the fragment table")?;
        self.dialect().read_fragment(&mut cursor)
    }

    /// Finds an inode by its number, through the export table, as NFS does.
    ///
    /// # Errors
    ///
    /// If the image has no export table or no such inode, or either cannot be read.
    pub fn metadata_by_ino(&self, number: u32) -> Result<Metadata> {
        let superblock = self.superblock();
        if superblock.export_table == ABSENT {
            return Err(BackhandError::Unsupported("the image has no export table".into()));
        }
        if !(1..=superblock.inode_count).contains(&number) {
            return Err(BackhandError::NotFound);
        }
        let byte = u64::from(number - 1) * 8;
        let mut word = [0; 8];
        self.table_cursor(superblock.export_table, byte, "the export table")?.fill(&mut word)?;
        let inode = self.inode(integer(&word, self.dialect().endian))?;
        if inode.number != number {
            let fault = format!("the export table gives inode {} for {number}", inode.number);
            return Err(BackhandError::damaged(Damage::Table, fault));
        }
        Ok(inode)
    }
}
