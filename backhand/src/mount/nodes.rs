//! The numbers by which the kernel asks for inodes.
//!
//! `fuser` shows a node's number as its inode number, so a node has the image's own inode number
//! wherever it can. FUSE fixes the root's node at 1, so the root and inode 1 swap theirs.

use std::collections::HashMap;
use std::sync::Mutex;

use fuser::INodeNo;

use crate::model::Metadata;
use crate::sync::lock;

/// Nodes from here on are this plus an inode's id. They serve where an inode has no number, as before
/// version 3, or one that another has too.
const FIRST_BY_ID: u64 = 1 << 32;
/// Neighbours have close numbers, so pages keep the table near 8 bytes for an inode.
const PAGE_LEN: usize = 32;
const VACANT: u64 = u64::MAX;

pub(super) struct NodeTable {
    root_id: u64,
    root_number: u32,
    /// The [id](Metadata::id) for each inode number that the kernel has been told of. Inodes are not
    /// stored by number, and the table that maps the two is optional.
    ids: Mutex<HashMap<u32, Box<[u64; PAGE_LEN]>>>,
}

impl NodeTable {
    pub fn new(root: &Metadata) -> Self {
        Self { root_id: root.id(), root_number: root.ino(), ids: Mutex::default() }
    }

    pub fn node_of(&self, inode: &Metadata) -> INodeNo {
        let by_id = INodeNo(FIRST_BY_ID + inode.id());
        let number = match inode.ino() {
            _ if inode.id() == self.root_id => return INodeNo::ROOT,
            number if number == self.root_number => return by_id,
            1 => self.root_number,
            number => number,
        };
        if number == 0 {
            return by_id;
        }
        let mut ids = lock(&self.ids);
        let page =
            ids.entry(number / PAGE_LEN as u32).or_insert_with(|| Box::new([VACANT; PAGE_LEN]));
        let slot = &mut page[number as usize % PAGE_LEN];
        if *slot == VACANT {
            *slot = inode.id();
        }
        if *slot == inode.id() { INodeNo(number.into()) } else { by_id }
    }

    pub fn id_of(&self, node: INodeNo) -> Option<u64> {
        match u32::try_from(node.0) {
            Ok(1) => Some(self.root_id),
            Ok(number) => {
                let ids = lock(&self.ids);
                Some(ids.get(&(number / PAGE_LEN as u32))?[number as usize % PAGE_LEN])
                    .filter(|it| *it != VACANT)
            }
            Err(_) => Some(node.0 - FIRST_BY_ID),
        }
    }

    /// The inode number that `stat` shows for `node`.
    pub fn shown_number(&self, node: INodeNo) -> INodeNo {
        match node.0 {
            _ if self.root_number == 0 => node,
            1 => INodeNo(self.root_number.into()),
            number if number == u64::from(self.root_number) => INodeNo(1),
            _ => node,
        }
    }
}
