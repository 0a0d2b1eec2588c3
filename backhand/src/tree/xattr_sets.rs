//! Sets of extended attributes, each kept once however many inodes have it.
//!
//! A set that arrives whole is a list. One that comes from changing another is an index that shares
//! most of that one's, and becomes a list only when it is read. So adding thousands of xattrs one by
//! one does not leave a copy of the set behind for each.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, OnceLock};

use super::xattr_index::XattrIndex;
use crate::error::{BackhandError, Result};
use crate::model::Xattr;

/// Equal for equal lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct XattrSetId(u32);

impl XattrSetId {
    pub const EMPTY: Self = Self(u32::MAX);
}

/// A sum of hashes, so that a change costs one addition. Their key is random, so no input can be made
/// to collide.
type Fingerprint = u128;

#[derive(Default)]
pub(crate) struct XattrSets {
    sets: Vec<XattrSet>,
    ids: HashMap<Fingerprint, XattrSetId>,
    hasher: RandomState,
}

struct XattrSet {
    list: OnceLock<Box<[Xattr]>>,
    /// Whether `list` is only a copy of what `indexed` has.
    is_derived: bool,
    indexed: Option<Box<IndexedSet>>,
}

/// A set in the form that can be changed: sorted, and with each name once. An image may have neither.
#[derive(Clone, Default)]
struct IndexedSet {
    visible: XattrIndex,
    foreign: Arc<[Xattr]>,
    fingerprint: Fingerprint,
}

impl XattrSets {
    /// Without those of unknown namespaces, which can be neither seen nor changed.
    pub fn get(&self, id: XattrSetId) -> &[Xattr] {
        split_foreign(self.stored(id)).0
    }

    /// All that is written. Those of unknown namespaces come last.
    pub fn stored(&self, id: XattrSetId) -> &[Xattr] {
        let Some(set) = self.sets.get(id.0 as usize) else { return &[] };
        set.list.get_or_init(|| {
            let list = |it: &IndexedSet| [it.visible.sorted(), it.foreign.to_vec()];
            set.indexed.as_deref().into_iter().flat_map(list).flatten().collect()
        })
    }

    /// The xattrs keep their order. Each must be storable, or come from an image.
    pub fn intern(&mut self, mut set: Vec<Xattr>) -> XattrSetId {
        set.sort_by_key(Xattr::is_foreign);
        let (visible, foreign) = split_foreign(&set);
        let fingerprint = match visible.is_sorted_by(|one, next| one.name < next.name) {
            true => self.fingerprint(visible, foreign),
            false => self.hash(&set),
        };
        self.id_for(fingerprint, || XattrSet {
            list: set.into_boxed_slice().into(),
            is_derived: false,
            indexed: None,
        })
    }

    /// The xattr of this name. It is for a set that is about to be changed.
    pub fn find(&mut self, id: XattrSetId, name: &[u8]) -> Option<Arc<Xattr>> {
        self.indexed(id).visible.get(name, self.hasher.hash_one(name)).cloned()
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
        let is_there = self.find(id, &xattr.name).is_some_and(|old| *old == xattr);
        Ok(if is_there { id } else { self.changed(id, Arc::new(xattr), true) })
    }

    /// The set `id` without the xattr `name`, or `None` if it has none.
    pub fn without(&mut self, id: XattrSetId, name: &[u8]) -> Option<XattrSetId> {
        self.find(id, name).map(|old| self.changed(id, old, false))
    }

    /// The part of the set `id` that `keep` accepts.
    pub fn filtered(&mut self, id: XattrSetId, mut keep: impl FnMut(&Xattr) -> bool) -> XattrSetId {
        let unwanted: Vec<_> =
            self.get(id).iter().filter(|it| !keep(it)).map(|it| it.name.clone()).collect();
        unwanted.iter().fold(id, |id, name| self.without(id, name).unwrap_or(id))
    }

    /// The set `id` with `visible` in place of all that can be seen of it.
    pub fn replaced(&mut self, id: XattrSetId, mut visible: Vec<Xattr>) -> XattrSetId {
        visible.extend_from_slice(split_foreign(self.stored(id)).1);
        self.intern(visible)
    }

    fn changed(&mut self, id: XattrSetId, xattr: Arc<Xattr>, is_present: bool) -> XattrSetId {
        let mut set = self.indexed(id);
        let way = self.hasher.hash_one(&xattr.name[..]);
        let removed = set.visible.get(&xattr.name, way).map_or(0, |old| self.hash(old));
        let added = if is_present { self.hash(&xattr) } else { 0 };
        set.fingerprint = set.fingerprint.wrapping_sub(removed).wrapping_add(added);
        set.visible.set(xattr, is_present, way);
        // A caller who reads the set between changes would leave a list behind each time.
        if let Some(old) = self.sets.get_mut(id.0 as usize).filter(|it| it.is_derived) {
            old.list.take();
        }
        self.id_for(set.fingerprint, || XattrSet {
            list: OnceLock::new(),
            is_derived: true,
            indexed: Some(Box::new(set)),
        })
    }

    fn indexed(&mut self, id: XattrSetId) -> IndexedSet {
        let Some(set) = self.sets.get(id.0 as usize) else { return IndexedSet::default() };
        if let Some(indexed) = &set.indexed {
            return IndexedSet::clone(indexed);
        }
        let (visible, foreign) = split_foreign(self.stored(id));
        let mut index = XattrIndex::default();
        // In reverse, so that of two with one name the first stays, which is the one that Linux finds.
        for xattr in visible.iter().rev() {
            index.set(Arc::new(xattr.clone()), true, self.hasher.hash_one(&xattr.name[..]));
        }
        let fingerprint = self.fingerprint(&index.sorted(), foreign);
        let indexed = IndexedSet { visible: index, foreign: foreign.into(), fingerprint };
        self.sets[id.0 as usize].indexed = Some(Box::new(indexed.clone()));
        indexed
    }

    fn id_for(&mut self, fingerprint: Fingerprint, make: impl FnOnce() -> XattrSet) -> XattrSetId {
        if fingerprint == 0 {
            return XattrSetId::EMPTY;
        }
        *self.ids.entry(fingerprint).or_insert_with(|| {
            self.sets.push(make());
            XattrSetId(self.sets.len() as u32 - 1)
        })
    }

    /// It is 0 for the empty set.
    fn fingerprint(&self, sorted: &[Xattr], foreign: &[Xattr]) -> Fingerprint {
        let start = if foreign.is_empty() { 0 } else { self.hash(foreign) };
        sorted.iter().fold(start, |sum, xattr| sum.wrapping_add(self.hash(xattr)))
    }

    fn hash(&self, value: &(impl Hash + ?Sized)) -> Fingerprint {
        let [high, low] = [0u8, 1].map(|half| self.hasher.hash_one((half, value)));
        u128::from(high) << 64 | u128::from(low)
    }
}

fn split_foreign(all: &[Xattr]) -> (&[Xattr], &[Xattr]) {
    all.split_at(all.partition_point(|xattr| !xattr.is_foreign()))
}

#[test]
fn equal_lists_have_one_id_however_they_came_about() {
    let [a, b, foreign] = ["user.a", "user.b", "\0\0\x07acl"].map(|name| Xattr::new(name, "1"));
    let mut sets = XattrSets::default();
    let only_b = sets.with(XattrSetId::EMPTY, b.clone()).unwrap();
    let both = sets.with(only_b, a.clone()).unwrap();
    assert_eq!(both, sets.intern(vec![a.clone(), b.clone()]));
    assert_eq!(sets.without(both, &a.name), Some(only_b));
    assert_eq!(sets.without(only_b, &b.name), Some(XattrSetId::EMPTY));
    assert_eq!(sets.without(only_b, &a.name), None);

    let disorderly = vec![b.clone(), a.clone(), Xattr::new("user.b", "2"), foreign.clone()];
    let id = sets.intern(disorderly.clone());
    assert_eq!(sets.with(id, a.clone()).unwrap(), id);
    let rest = sets.without(id, &a.name).unwrap();
    assert_eq!(sets.stored(rest), [b.clone(), foreign.clone()]);
    assert_eq!(rest, sets.intern(vec![foreign, b.clone()]));
    assert_eq!(sets.stored(id), disorderly);
    assert_ne!(sets.intern(vec![b, a]), both);
}
