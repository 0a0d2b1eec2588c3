//! Which nodes are written, in what order and under which numbers.
//!
//! All other inodes come before the directories, and directories follow in order of their height.
//! A listing then depends only on inodes of earlier rounds, so that each round's metadata can be
//! compressed in parallel. The root comes last and has the highest number, as U-Boot needs.

use super::ids::IdTables;
use super::settings::Recipe;
use crate::error::{BackhandError, Result};
use crate::tree::{NodeId, Tree, XattrSetId};

pub(super) struct Census {
    /// The inodes that are not directories, in path order.
    pub leaves: Vec<NodeId>,
    /// Each directory with its parent, by height.
    pub rounds: Vec<Vec<(NodeId, Option<NodeId>)>>,
    /// By [`NodeId::index`]; zero for a node that is not written.
    pub numbers: Vec<u32>,
    pub links: Vec<u32>,
    pub inode_count: u32,
    pub ids: IdTables,
}

impl Census {
    pub fn take(tree: &Tree<'_>, recipe: &Recipe) -> Result<Self> {
        let mut census = Self {
            leaves: Vec::new(),
            rounds: Vec::new(),
            numbers: vec![0; tree.arena_len()],
            links: vec![0; tree.arena_len()],
            inode_count: 0,
            ids: IdTables::new(&recipe.kind.dialect),
        };
        let open = |node| tree[node].entries().map(|entries| (node, entries.values(), 0));
        let mut stack: Vec<_> = open(NodeId::ROOT).into_iter().collect();
        census.count(tree, recipe, NodeId::ROOT)?;
        while let Some((directory, children, height)) = stack.last_mut() {
            let (directory, height) = (*directory, *height);
            if let Some(&child) = children.next() {
                census.count(tree, recipe, child)?;
                let subdirectory = open(child);
                census.links[directory.index()] += u32::from(subdirectory.is_some());
                stack.extend(subdirectory);
                continue;
            }
            stack.pop();
            let parent = stack.last_mut().map(|(parent, _, parent_height)| {
                *parent_height = (height + 1).max(*parent_height);
                *parent
            });
            census.rounds.resize_with(census.rounds.len().max(height + 1), Vec::new);
            census.rounds[height].push((directory, parent));
        }
        let directories = census.rounds.iter().flatten().map(|(directory, _)| directory);
        for node in census.leaves.iter().chain(directories) {
            census.inode_count += 1;
            census.numbers[node.index()] = census.inode_count;
        }
        Ok(census)
    }

    /// Counts one name of a node, and refuses what the dialect cannot hold.
    fn count(&mut self, tree: &Tree<'_>, recipe: &Recipe, id: NodeId) -> Result<()> {
        let (node, dialect) = (&tree[id], &recipe.kind.dialect);
        let lacks = |what: &str| {
            let fault = format!("SquashFS version {} cannot hold {what}", dialect.major);
            Err(BackhandError::Unrepresentable(fault).for_path(tree.path_of(id)))
        };
        let links = &mut self.links[id.index()];
        *links = links.saturating_add(if node.entries().is_some() { 2 } else { 1 });
        if node.entries().is_none() {
            match *links {
                1 => self.leaves.push(id),
                _ if dialect.has_hard_links() => return Ok(()),
                _ => return lacks("hard links"),
            }
        }
        if node.xattrs != XattrSetId::EMPTY && recipe.layout.xattrs && !dialect.has_xattrs() {
            return lacks("xattrs");
        }
        self.ids
            .add(node.header.uid, node.header.gid)
            .map_err(|error| error.for_path(tree.path_of(id)))
    }
}
