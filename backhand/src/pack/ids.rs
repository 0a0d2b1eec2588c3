//! The owners that are in use, numbered in order of appearance.

use std::collections::BTreeMap;

use crate::error::{BackhandError, Result};
use crate::kind::Dialect;

#[derive(Default)]
pub(super) struct IdTable {
    pub ids: Vec<u32>,
    indexes: BTreeMap<u32, u16>,
}

impl IdTable {
    fn add(&mut self, id: u32, capacity: u16, what: &str) -> Result<()> {
        if !self.indexes.contains_key(&id) {
            if self.ids.len() == usize::from(capacity) {
                return Err(BackhandError::Unrepresentable(format!(
                    "id {id} is one too many: this version of SquashFS holds {capacity} distinct {what}"
                )));
            }
            self.indexes.insert(id, self.ids.len() as u16);
            self.ids.push(id);
        }
        Ok(())
    }

    fn index(&self, id: u32) -> u16 {
        self.indexes.get(&id).copied().unwrap_or(0)
    }
}

pub(super) struct IdTables {
    pub uids: IdTable,
    /// Only where the dialect keeps gids apart. A gid that equals its uid then needs no entry.
    pub gids: Option<IdTable>,
}

impl IdTables {
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            uids: IdTable::default(),
            gids: (!dialect.has_one_id_table()).then(IdTable::default),
        }
    }

    pub fn add(&mut self, uid: u32, gid: u32) -> Result<()> {
        match &mut self.gids {
            None => [uid, gid]
                .into_iter()
                .try_for_each(|id| self.uids.add(id, u16::MAX, "uids and gids")),
            Some(gids) => {
                self.uids.add(uid, u8::MAX.into(), "uids")?;
                if gid == uid { Ok(()) } else { gids.add(gid, u8::MAX.into(), "gids") }
            }
        }
    }

    /// The indexes of an owner that has been added.
    pub fn indexes(&self, uid: u32, gid: u32) -> (u16, Option<u16>) {
        let gid_index = (gid != uid).then(|| self.gids.as_ref().unwrap_or(&self.uids).index(gid));
        (self.uids.index(uid), gid_index)
    }
}
