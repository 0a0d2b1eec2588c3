//! Sets of extended attributes, each kept once however many inodes have it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::{BackhandError, Result};
use crate::model::Xattr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct XattrSetId(u32);

impl XattrSetId {
    pub const EMPTY: Self = Self(u32::MAX);
}

#[derive(Default)]
pub(crate) struct XattrSets {
    sets: Vec<Arc<[Xattr]>>,
    ids: HashMap<Arc<[Xattr]>, XattrSetId>,
}

impl XattrSets {
    pub fn get(&self, id: XattrSetId) -> &[Xattr] {
        self.sets.get(id.0 as usize).map_or(&[], |set| set)
    }

    /// The xattrs keep their order. Their names must be distinct and in a storable namespace.
    pub fn intern(&mut self, set: Vec<Xattr>) -> XattrSetId {
        if set.is_empty() {
            return XattrSetId::EMPTY;
        }
        *self.ids.entry(set.into()).or_insert_with_key(|set| {
            self.sets.push(Arc::clone(set));
            XattrSetId(self.sets.len() as u32 - 1)
        })
    }

    /// The set `id` with `xattr` added, or put in place of the one of its name.
    pub fn with(&mut self, id: XattrSetId, xattr: Xattr) -> Result<XattrSetId> {
        if !xattr.is_storable() {
            return Err(BackhandError::Unrepresentable(format!(
                "cannot store the xattr {}: SquashFS holds names of up to 255 bytes that begin \
                 with user., trusted. or security., and values of up to 64 KiB",
                xattr.name.escape_ascii()
            )));
        }
        let mut set = self.get(id).to_vec();
        match set.iter_mut().find(|old| old.name == xattr.name) {
            Some(old) => *old = xattr,
            None => set.insert(set.iter().take_while(|old| old.name < xattr.name).count(), xattr),
        }
        Ok(self.intern(set))
    }

    /// The part of the set `id` that `keep` accepts.
    pub fn filtered(&mut self, id: XattrSetId, mut keep: impl FnMut(&Xattr) -> bool) -> XattrSetId {
        self.intern(self.get(id).iter().filter(|xattr| keep(xattr)).cloned().collect())
    }
}
