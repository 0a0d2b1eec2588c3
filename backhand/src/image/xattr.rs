//! The extended attributes of an inode.

use super::Image;
use crate::error::{BackhandError, Damage, Result};
use crate::format::xattr::{self, SET_RECORD_LEN, XattrSetRecord, XattrValue};
use crate::limits::{self, Budget};
use crate::model::{ABSENT, MetaPosition, Metadata, Xattr, flag};

const TABLE: &str = "the xattr table";

impl Image<'_> {
    /// The header of the xattr table, if there is one. Inodes with equal xattrs share one set of
    /// them, and the header tells where the names and values begin and how many sets there are.
    pub(crate) fn xattr_header(&self) -> Result<Option<XattrSetRecord>> {
        let table = self.superblock().xattr_table;
        if table == ABSENT || self.0.caches.xattr_header.get().is_some() {
            return Ok(self.0.caches.xattr_header.get().copied());
        }
        let mut bytes = [0; SET_RECORD_LEN];
        self.window().read(&mut bytes, table, TABLE)?;
        let header = XattrSetRecord::read(&mut &bytes[..], self.dialect().endian)?;
        Ok(Some(*self.0.caches.xattr_header.get_or_init(|| header)))
    }

    /// False for a version that has no xattrs, and for an image that was made with `-no-xattrs`.
    pub fn takes_xattrs(&self) -> bool {
        let superblock = self.superblock();
        let is_ruled_out = superblock.has(flag::NO_XATTRS) && superblock.xattr_table == ABSENT;
        self.dialect().has_xattrs() && !is_ruled_out
    }

    /// The number of distinct sets of xattrs that the image stores.
    ///
    /// # Errors
    ///
    /// If the header of the xattr table cannot be read.
    pub fn xattr_set_count(&self) -> Result<u32> {
        Ok(self.xattr_header()?.map_or(0, |header| header.count))
    }

    /// The extended attributes of an inode of this image, in stored order. Like the kernel, it
    /// passes over those of an unknown namespace.
    ///
    /// # Errors
    ///
    /// If they cannot be read, or pass the metadata [limit](crate::Limits).
    pub fn xattrs_of(&self, metadata: &Metadata) -> Result<Vec<Xattr>> {
        self.xattrs_within(metadata, &mut self.metadata_budget())
    }

    /// An operation on many inodes passes the same budget for all.
    pub(crate) fn xattrs_within(
        &self,
        inode: &Metadata,
        budget: &mut Budget,
    ) -> Result<Vec<Xattr>> {
        inode.xattr_index.map_or(Ok(Vec::new()), |index| self.xattr_set(index, budget))
    }

    pub(crate) fn xattr_set(&self, index: u32, budget: &mut Budget) -> Result<Vec<Xattr>> {
        let mut xattrs = self.stored_xattr_set(index, budget)?;
        xattrs.retain(|xattr| !xattr.is_foreign());
        Ok(xattrs)
    }

    /// All of one set, those of unknown namespaces included.
    pub(crate) fn stored_xattr_set(&self, index: u32, budget: &mut Budget) -> Result<Vec<Xattr>> {
        budget.metered(|budget| self.read_xattr_set(index, budget))
    }

    /// Where the names and values of all sets begin, and the record of one.
    pub(crate) fn xattr_set_record(&self, index: u32) -> Result<(u64, XattrSetRecord)> {
        let header =
            self.xattr_header()?.filter(|header| index < header.count).ok_or_else(|| {
                BackhandError::damaged(
                    Damage::Xattr,
                    format!("xattr index {index} is beyond the xattr table"),
                )
            })?;
        let endian = self.dialect().endian;
        let table_index = self.superblock().xattr_table + SET_RECORD_LEN as u64;
        let byte = u64::from(index) * SET_RECORD_LEN as u64;
        let set = XattrSetRecord::read(&mut self.table_cursor(table_index, byte, TABLE)?, endian)?;

        Ok((header.start, set))
    }

    fn read_xattr_set(&self, index: u32, budget: &mut Budget) -> Result<Vec<Xattr>> {
        let (table, set) = self.xattr_set_record(index)?;
        let endian = self.dialect().endian;
        let at = |reference| self.cursor(MetaPosition::of(table, reference), "an xattr");
        let mut cursor = at(set.start);
        let mut xattrs = Vec::new();
        for _ in 0..set.count {
            let (name, value) = xattr::read_pair(&mut cursor, endian)?;
            let value = match value {
                XattrValue::Inline(value) => value,
                XattrValue::Elsewhere(reference) => xattr::read_value(&mut at(reference), endian)?,
            };
            let xattr = Xattr { name, value };
            budget.spend(limits::xattr_cost(&xattr))?;
            xattrs.push(xattr);
        }
        Ok(xattrs)
    }
}
