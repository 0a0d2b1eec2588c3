//! The identity of an inode in a tree.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub(super) u32);

impl NodeId {
    pub const ROOT: Self = Self(0);

    /// For tables that have a value for each node.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
