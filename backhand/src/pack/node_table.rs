//! A number for each node, where most are zero.

use crate::tree::NodeId;

const PAGE_LEN: usize = 1024;

/// A page of zeros takes no memory.
#[derive(Default)]
pub(super) struct NodeTable(Vec<Option<Box<[u32; PAGE_LEN]>>>);

impl NodeTable {
    #[inline]
    pub fn get(&self, id: NodeId) -> u32 {
        let page = self.0.get(id.index() / PAGE_LEN).and_then(Option::as_ref);
        page.map_or(0, |page| page[id.index() % PAGE_LEN])
    }

    pub fn get_mut(&mut self, id: NodeId) -> &mut u32 {
        let number = id.index() / PAGE_LEN;
        self.0.resize(self.0.len().max(number + 1), None);
        &mut self.0[number].get_or_insert_with(|| Box::new([0; PAGE_LEN]))[id.index() % PAGE_LEN]
    }
}
