//! Finding the place in a large directory's listing from which to read.

use std::sync::Arc;

use super::Image;
use crate::error::Result;
use crate::format::directory::IndexRecord;
use crate::limits::Budget;
use crate::model::{DirBody, Metadata};

/// A shorter index is read anew for each lookup, which costs less than the listing that follows.
const MIN_KEPT_RECORDS: u16 = 32;
/// Enough for several million names.
const MAX_KEPT_BYTES: usize = 2 << 20;

/// The records of an index on both sides of what is sought.
#[derive(Default)]
pub(super) struct IndexStretch {
    pub from: Option<IndexRecord>,
    /// The position in the listing of the record that follows.
    pub until: Option<u32>,
}

fn cost_of(record: &IndexRecord) -> u64 {
    record.first_name.len() as u64 + 12
}

impl Image<'_> {
    /// The stretch that ends at the first record that `is_beyond` what is sought.
    pub(super) fn index_stretch(
        &self,
        directory: &Metadata,
        dir: &DirBody,
        budget: &mut Budget,
        is_beyond: impl Fn(&IndexRecord) -> bool,
    ) -> Result<IndexStretch> {
        if let Some(Some(records)) = self.kept_index(directory, dir, budget)?.as_deref() {
            let (before, after) = records.split_at(records.partition_point(|it| !is_beyond(it)));
            let until = after.first().map(|record| record.position);
            return Ok(IndexStretch { from: before.last().cloned(), until });
        }
        let mut stretch = IndexStretch::default();
        for record in self.directory_index(directory, dir) {
            let record = record?;
            budget.spend(cost_of(&record))?;
            if is_beyond(&record) {
                stretch.until = Some(record.position);
                break;
            }
            stretch.from = Some(record);
        }
        Ok(stretch)
    }

    /// A long index through the cache. Reading it for each of the directory's names would take time
    /// that grows with the square of their number.
    fn kept_index(
        &self,
        directory: &Metadata,
        dir: &DirBody,
        budget: &mut Budget,
    ) -> Result<Option<Arc<Option<Vec<IndexRecord>>>>> {
        if dir.index_count < MIN_KEPT_RECORDS {
            return Ok(None);
        }
        let load = || self.sorted_index(directory, dir, budget);
        self.0.caches.directory_indexes.get((directory.trailer, dir.index_count), load).map(Some)
    }

    /// All records, unless they are damaged, out of order or too many to keep.
    fn sorted_index(
        &self,
        directory: &Metadata,
        dir: &DirBody,
        budget: &mut Budget,
    ) -> Result<Option<Vec<IndexRecord>>> {
        let mut records = Vec::new();
        let mut bytes = 0;
        for record in self.directory_index(directory, dir) {
            let record = match record {
                Err(error) if error.damage().is_some() => return Ok(None),
                other => other?,
            };
            budget.spend(cost_of(&record))?;
            bytes += size_of::<IndexRecord>() + record.first_name.len();
            if bytes > MAX_KEPT_BYTES {
                return Ok(None);
            }
            records.push(record);
        }
        let is_sorted =
            records.is_sorted_by(|a, b| a.first_name <= b.first_name && a.position <= b.position);
        Ok(is_sorted.then_some(records))
    }
}
