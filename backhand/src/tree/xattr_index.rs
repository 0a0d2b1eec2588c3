//! Xattrs by name, in a form whose changed copy shares nearly all with the original.
//!
//! It is a binary tree in which the bits of a name's hash give the way down, so it stays shallow
//! without balancing. A change copies only the nodes on that way.

use std::sync::Arc;

use crate::model::Xattr;

#[derive(Clone, Default)]
pub(super) struct XattrIndex(Option<Arc<IndexNode>>);

#[derive(Clone)]
struct IndexNode {
    xattr: Arc<Xattr>,
    /// A removed xattr keeps its node, which others may lie below.
    is_present: bool,
    below: [XattrIndex; 2],
}

/// Each `way` is the hash of the name.
impl XattrIndex {
    pub fn get(&self, name: &[u8], way: u64) -> Option<&Arc<Xattr>> {
        let node = self.0.as_ref()?;
        match node.xattr.name == name {
            true => node.is_present.then_some(&node.xattr),
            false => node.below[way as usize & 1].get(name, way.rotate_right(1)),
        }
    }

    pub fn set(&mut self, xattr: Arc<Xattr>, is_present: bool, way: u64) {
        match self.0.as_mut().map(Arc::make_mut) {
            Some(node) if node.xattr.name == xattr.name => {
                (node.xattr, node.is_present) = (xattr, is_present);
            }
            Some(node) => node.below[way as usize & 1].set(xattr, is_present, way.rotate_right(1)),
            None => {
                self.0 = Some(Arc::new(IndexNode { xattr, is_present, below: Default::default() }));
            }
        }
    }

    pub fn sorted(&self) -> Vec<Xattr> {
        let mut found = Vec::new();
        let mut pending = Vec::from_iter(&self.0);
        while let Some(node) = pending.pop() {
            found.extend(node.is_present.then(|| Xattr::clone(&node.xattr)));
            pending.extend(node.below.iter().flat_map(|index| &index.0));
        }
        found.sort_unstable();
        found
    }
}
