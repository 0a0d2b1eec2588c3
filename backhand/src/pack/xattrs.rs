//! The xattr table: each set once, and each long value once.

use std::collections::HashMap;

use super::metadata::MetadataTable;
use super::plan::WritePlan;
use super::sink::CountingSink;
use crate::error::{BackhandError, Result};
use crate::format::xattr::{self, XattrSetRecord, XattrValue};
use crate::model::ABSENT;
use crate::parallel::Pool;
use crate::tree::{XattrSetId, XattrSets};

/// A value that is no longer than a reference to it is always stored in line.
const REFERENCE_LEN: usize = 8;

/// The sets that are in use, numbered in order of appearance.
#[derive(Default)]
pub(super) struct XattrTable {
    sets: Vec<XattrSetId>,
    indexes: HashMap<XattrSetId, u32>,
}

impl XattrTable {
    pub fn index_of(&mut self, set: XattrSetId) -> Option<u32> {
        (set != XattrSetId::EMPTY).then(|| {
            *self.indexes.entry(set).or_insert_with(|| {
                self.sets.push(set);
                self.sets.len() as u32 - 1
            })
        })
    }

    /// Returns the position for the superblock.
    pub fn write<'t>(
        &self,
        sets: &XattrSets,
        plan: &'t WritePlan,
        pool: &Pool<'t>,
        out: &mut CountingSink<'_>,
    ) -> Result<u64> {
        if self.sets.is_empty() {
            return Ok(ABSENT);
        }
        let endian = plan.kind.dialect.endian;
        let compress = plan.layout.compress_xattrs;
        let mut pairs = MetadataTable::new(plan, compress, pool);
        let mut values = HashMap::<&[u8], u64>::new();
        let mut spans = Vec::new();
        for set in self.sets.iter().map(|id| sets.stored(*id)) {
            let size: usize = set.iter().map(|it| it.name.len() + 1 + it.value.len()).sum();
            let count = set.len() as u32;
            let size = size.try_into().unwrap_or(u32::MAX);
            spans.push(XattrSetRecord { start: pairs.len(), count, size });
            for it in set {
                let key = it
                    .split_name()
                    .ok_or_else(|| BackhandError::invalid("unknown xattr namespace"))?;
                let earlier =
                    values.get(&it.value[..]).map(|place| pairs.reference(*place)).transpose()?;
                xattr::write_key(&mut pairs.pending, endian, key, earlier.is_some())?;
                if earlier.is_none() && it.value.len() > REFERENCE_LEN {
                    values.insert(&it.value, pairs.len());
                }
                let value =
                    earlier.map_or(XattrValue::Inline(&it.value[..]), XattrValue::Elsewhere);
                xattr::write_value(&mut pairs.pending, endian, value);
                pairs.submit_full_blocks()?;
            }
        }
        let mut table = MetadataTable::new(plan, compress, pool);
        for span in &spans {
            XattrSetRecord { start: pairs.reference(span.start)?, ..*span }
                .write(&mut table.pending, endian)?;
            table.submit_full_blocks()?;
        }
        let mut header = Vec::new();
        XattrSetRecord { start: pairs.write(out)?, count: spans.len() as u32, size: 0 }
            .write(&mut header, endian)?;
        table.write_indexed(out, header)
    }
}
