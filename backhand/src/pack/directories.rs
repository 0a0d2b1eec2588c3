//! The listing of one directory, and its index.

use super::metadata::MetadataTable;
use crate::error::{BackhandError, Result};
use crate::format::directory::{EntryRecord, IndexRecord, MAX_RUN_LEN, RunHeader};
use crate::kind::Dialect;
use crate::model::{DirBody, METADATA_SIZE};

/// A listing that has been written, with places in the directory table that are yet to be turned
/// into references.
pub(super) struct WrittenListing {
    start: u64,
    len: u64,
    /// The place and first name of each indexed run.
    index: Vec<(u64, Vec<u8>)>,
}

impl WrittenListing {
    /// Writes entries, which come in the order of their names.
    pub fn write<'n>(
        table: &mut MetadataTable<'_, '_>,
        dialect: &Dialect,
        entries: impl Iterator<Item = Result<(&'n [u8], EntryRecord)>>,
    ) -> Result<Self> {
        let mut listing = Self { start: table.len(), len: 0, index: Vec::new() };
        let mut run = RunHeader::default();
        let mut run_bytes = Vec::new();
        let mut last_indexed = listing.start;
        for entry in entries {
            let (name, entry) = entry?;
            let end = table.len()
                + (dialect.run_header_len() + run_bytes.len() + dialect.entry_len() + name.len())
                    as u64;
            // The index names one run in each 8 KiB, so that a lookup decodes one block.
            let is_indexed = dialect.has_directory_index()
                && end - last_indexed > METADATA_SIZE as u64
                && listing.index.len() < u16::MAX.into();
            // A run's header gives the inodes' block once, and each entry its number as a 16-bit difference.
            let fits_run = (1..MAX_RUN_LEN).contains(&run.count)
                && entry.reference >> 16 == run.block
                && i16::try_from(i64::from(entry.number) - i64::from(run.base_number)).is_ok();
            if is_indexed || !fits_run {
                close_run(table, dialect, &run, &mut run_bytes)?;
                run =
                    RunHeader { count: 0, block: entry.reference >> 16, base_number: entry.number };
            }
            if is_indexed {
                last_indexed = table.len();
                listing.index.push((last_indexed, name.to_vec()));
            }
            run.count += 1;
            dialect.write_entry(&mut run_bytes, &run, &entry)?;
            run_bytes.extend_from_slice(name);
        }
        close_run(table, dialect, &run, &mut run_bytes)?;
        listing.len = table.len() - listing.start;
        Ok(listing)
    }

    /// The directory's part of its inode, and the index that follows it.
    pub fn describe(
        self,
        table: &mut MetadataTable<'_, '_>,
        dialect: &Dialect,
        parent: u32,
    ) -> Result<(DirBody, Vec<u8>)> {
        let size =
            u32::try_from(self.len + u64::from(dialect.listing_surplus())).map_err(|_| {
                BackhandError::Unrepresentable("the listing is larger than 4 GiB".into())
            })?;
        let index_count = self.index.len() as u16;
        let mut index = Vec::new();
        for (place, first_name) in self.index {
            let position = (place - self.start) as u32;
            let block = table.reference(place)? >> 16;
            dialect.write_index(&mut index, &IndexRecord { position, block, first_name })?;
        }
        Ok((DirBody { size, listing: table.reference(self.start)?, parent, index_count }, index))
    }
}

fn close_run(
    table: &mut MetadataTable<'_, '_>,
    dialect: &Dialect,
    run: &RunHeader,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    if run.count > 0 {
        dialect.write_run_header(&mut table.pending, run)?;
        table.pending.append(bytes);
    }
    table.submit_full_blocks()
}
