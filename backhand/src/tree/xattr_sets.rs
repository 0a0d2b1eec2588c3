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
    /// Without those of unknown namespaces, which can be neither seen nor changed.
    pub fn get(&self, id: XattrSetId) -> &[Xattr] {
        let all = self.stored(id);
        &all[..all.partition_point(|xattr| !xattr.is_foreign())]
    }

    /// All that is written. Those of unknown namespaces come last.
    pub fn stored(&self, id: XattrSetId) -> &[Xattr] {
        self.sets.get(id.0 as usize).map_or(&[], |set| set)
    }

    /// The xattrs keep their order. Each must be storable, or come from an image.
    pub fn intern(&mut self, mut set: Vec<Xattr>) -> XattrSetId {
        set.sort_by_key(Xattr::is_foreign);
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
        let same = set.iter().position(|old| old.name == xattr.name);
        let place =
            same.unwrap_or_else(|| set.iter().take_while(|old| old.name < xattr.name).count());
        // An image may hold one name twice.
        set.retain(|old| old.name != xattr.name);
        set.insert(place, xattr);
        Ok(self.replaced(id, set))
    }

    /// The part of the set `id` that `keep` accepts.
    pub fn filtered(&mut self, id: XattrSetId, mut keep: impl FnMut(&Xattr) -> bool) -> XattrSetId {
        self.replaced(id, self.get(id).iter().filter(|xattr| keep(xattr)).cloned().collect())
    }

    /// The set `id` with `visible` in place of all that can be seen of it.
    pub fn replaced(&mut self, id: XattrSetId, mut visible: Vec<Xattr>) -> XattrSetId {
        visible.extend_from_slice(&self.stored(id)[self.get(id).len()..]);
        self.intern(visible)
    }
}
