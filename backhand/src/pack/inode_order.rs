//! Which nodes are written, in what order and under which numbers.
//!
//! All other inodes come before the directories, and directories follow in order of their height.
//! A listing then depends only on inodes of earlier rounds, so that each round's metadata can be
//! compressed in parallel. The root comes last and has the highest number, as U-Boot needs.

use super::ids::IdTables;
use super::plan::WritePlan;
use crate::error::{BackhandError, Result};
use crate::tree::{NodeId, Tree, XattrSetId};

pub(super) struct InodeOrder {
    /// The inodes that are not directories, in path order.
    pub leaves: Vec<NodeId>,
    /// Each directory with its parent, by height.
    pub rounds: Vec<Vec<(NodeId, Option<NodeId>)>>,
    /// The inode numbers by [`NodeId::index`]; zero for a node that is not written.
    pub numbers: Vec<u32>,
    /// The link counts, by the same index.
    pub links: Vec<u32>,
    pub inode_count: u32,
    pub ids: IdTables,
}

impl InodeOrder {
    pub fn of(tree: &Tree<'_>, plan: &WritePlan) -> Result<Self> {
        let mut order = Self {
            leaves: Vec::new(),
            rounds: Vec::new(),
            numbers: vec![0; tree.arena_len()],
            links: vec![0; tree.arena_len()],
            inode_count: 0,
            ids: IdTables::new(&plan.kind.dialect),
        };
        let open = |node| tree[node].entries().map(|entries| (node, entries.values(), 0));
        let mut stack: Vec<_> = open(NodeId::ROOT).into_iter().collect();
        order.count(tree, plan, NodeId::ROOT)?;
        while let Some((directory, children, height)) = stack.last_mut() {
            let directory = *directory;
            let height = *height;
            if let Some(&child) = children.next() {
                order.count(tree, plan, child)?;
                let subdirectory = open(child);
                order.links[directory.index()] += u32::from(subdirectory.is_some());
                stack.extend(subdirectory);
                continue;
            }
            stack.pop();
            let parent = stack.last_mut().map(|(parent, _, parent_height)| {
                *parent_height = (height + 1).max(*parent_height);
                *parent
            });
            order.rounds.resize_with(order.rounds.len().max(height + 1), Vec::new);
            order.rounds[height].push((directory, parent));
        }
        let directories = order.rounds.iter().flatten().map(|(directory, _)| directory);
        for node in order.leaves.iter().chain(directories) {
            order.inode_count += 1;
            order.numbers[node.index()] = order.inode_count;
        }
        Ok(order)
    }

    /// Counts one name of a node, and refuses what the dialect cannot hold.
    fn count(&mut self, tree: &Tree<'_>, plan: &WritePlan, id: NodeId) -> Result<()> {
        let node = &tree[id];
        let dialect = &plan.kind.dialect;
        let lacks = |what: &str| {
            let fault = format!("SquashFS version {} cannot hold {what}", dialect.major);
            Err(BackhandError::Unrepresentable(fault).for_path(tree.path_of(id)))
        };
        let links = &mut self.links[id.index()];
        // A directory counts its name and its own `.`; each subdirectory adds a `..`.
        *links = links.saturating_add(if node.entries().is_some() { 2 } else { 1 });
        if node.entries().is_none() {
            match *links {
                1 => self.leaves.push(id),
                _ if dialect.has_hard_links() => return Ok(()),
                _ => return lacks("hard links"),
            }
        }
        if node.xattrs != XattrSetId::EMPTY && plan.layout.xattrs && !dialect.has_xattrs() {
            return lacks("xattrs");
        }
        self.ids
            .add(node.header.uid, node.header.gid)
            .map_err(|error| error.for_path(tree.path_of(id)))
    }
}
