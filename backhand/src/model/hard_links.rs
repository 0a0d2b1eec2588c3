//! Telling the first name of an inode from its later ones.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Metadata;

/// Remembers a value, such as the first path, for each inode that has several names. SquashFS has no
/// entry type for a hard link: two directory entries simply refer to one inode.
pub(crate) struct HardLinks<V>(HashMap<u64, V>);

impl<V> Default for HardLinks<V> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<V> HardLinks<V> {
    /// What was remembered under an earlier name of `inode`. For a first name it returns `None`,
    /// and remembers what `value` gives if other names may follow.
    pub fn earlier(&mut self, inode: &Metadata, value: impl FnOnce() -> V) -> Option<&V> {
        if !inode.is_linkable() {
            return None;
        }
        match self.0.entry(inode.id()) {
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(slot) => {
                slot.insert(value());
                None
            }
        }
    }

    /// The value that all names of `inode` share, which `make` gives for the first.
    pub fn shared<E>(
        &mut self,
        inode: &Metadata,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<V, E>
    where
        V: Clone,
    {
        if !inode.is_linkable() {
            return make();
        }
        Ok(match self.0.entry(inode.id()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => slot.insert(make()?).clone(),
        })
    }
}

impl HardLinks<()> {
    /// Whether `inode` has been met under another name.
    pub fn is_repeat(&mut self, inode: &Metadata) -> bool {
        self.earlier(inode, || ()).is_some()
    }
}
