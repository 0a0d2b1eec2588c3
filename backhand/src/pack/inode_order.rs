//! Which nodes are written, in what order and under which numbers.
//!
//! All other inodes come before the directories, and directories follow in order of their height.
//! A listing then depends only on inodes of earlier rounds, so that each round's metadata can be
//! compressed in parallel. The root comes last and has the highest number, as U-Boot needs.

use super::ids::IdTables;
use super::node_table::NodeTable;
use super::plan::WritePlan;
use crate::error::{BackhandError, Result};
use crate::tree::{NodeId, Tree, XattrSetId};

pub(super) struct InodeOrder {
    /// The inodes that are not directories, in path order.
    pub leaves: Vec<NodeId>,
    /// The directories by height.
    pub rounds: Vec<Vec<OrderedDirectory>>,
    /// The inode numbers by [`NodeId::index`]; zero for a node that is not written.
    pub numbers: Vec<u32>,
    /// How many names each leaf has beside its first.
    more_names: NodeTable,
    pub inode_count: u32,
    pub ids: IdTables,
}

pub(super) struct OrderedDirectory {
    pub id: NodeId,
    pub parent: Option<NodeId>,
    /// Its name, its own `.`, and the `..` of each subdirectory.
    pub links: u32,
}

impl InodeOrder {
    pub fn of(tree: &Tree<'_>, plan: &WritePlan) -> Result<Self> {
        let mut order = Self {
            leaves: Vec::new(),
            rounds: Vec::new(),
            numbers: vec![0; tree.arena_len()],
            more_names: NodeTable::default(),
            inode_count: 0,
            ids: IdTables::new(&plan.kind.dialect),
        };
        let open = |id, parent| {
            Some((OrderedDirectory { id, parent, links: 2 }, tree[id].entries()?.iter(), 0))
        };
        let mut stack = Vec::from_iter(open(NodeId::ROOT, None));
        order.count(tree, plan, NodeId::ROOT)?;
        while let Some((mut directory, mut children, height)) = stack.pop() {
            let mut subdirectory = None;
            while subdirectory.is_none()
                && let Some((_, child)) = children.next()
            {
                order.count(tree, plan, child)?;
                subdirectory = open(child, Some(directory.id));
            }
            if let Some(subdirectory) = subdirectory {
                directory.links += 1;
                stack.extend([(directory, children, height), subdirectory]);
                continue;
            }
            if let Some((_, _, parent_height)) = stack.last_mut() {
                *parent_height = (height + 1).max(*parent_height);
            }
            order.rounds.resize_with(order.rounds.len().max(height + 1), Vec::new);
            order.rounds[height].push(directory);
        }
        for directory in order.rounds.iter().flatten() {
            order.inode_count += 1;
            order.numbers[directory.id.index()] = order.inode_count;
        }
        Ok(order)
    }

    /// The link count of a leaf.
    pub fn links(&self, id: NodeId) -> u32 {
        self.more_names.get(id).saturating_add(1)
    }

    /// Counts one name of a node, and refuses what the dialect cannot hold.
    fn count(&mut self, tree: &Tree<'_>, plan: &WritePlan, id: NodeId) -> Result<()> {
        let node = &tree[id];
        let dialect = &plan.kind.dialect;
        let lacks = |what: &str| {
            let fault = format!("SquashFS version {} cannot hold {what}", dialect.major);
            Err(BackhandError::Unrepresentable(fault).for_path(tree.path_of(id)))
        };
        if self.numbers[id.index()] != 0 {
            *self.more_names.get_mut(id) = self.links(id);
            return if dialect.has_hard_links() { Ok(()) } else { lacks("hard links") };
        }
        if !node.is_dir() {
            self.leaves.push(id);
            self.inode_count += 1;
            self.numbers[id.index()] = self.inode_count;
        }
        if node.xattrs != XattrSetId::EMPTY && plan.layout.xattrs && !dialect.has_xattrs() {
            return lacks("xattrs");
        }
        self.ids
            .add(node.header.uid, node.header.gid)
            .map_err(|error| error.for_path(tree.path_of(id)))
    }
}
