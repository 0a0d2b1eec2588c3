//! Carries over what a program has changed in the public node list of a [`FilesystemReader`].

use std::collections::{HashMap, HashSet};

use super::{FilesystemReader, InnerNode, Node, SquashfsFileReader};
use crate::error::{BackhandError, Result};
use crate::model::name;
use crate::tree::{Content, NodeId, NodeKind, Tree, TreeNode, XattrSetId};

type ListedNode = Node<SquashfsFileReader>;

/// Makes `tree`, which was loaded from the image of `reader`, hold exactly the reader's nodes.
pub(super) fn apply(reader: &FilesystemReader<'_>, tree: &mut Tree<'_>) -> Result<()> {
    let stored = || reader.image().walk().map(|entry| entry.map(Node::of));
    let mut listed = reader.files();
    let is_same = stored().all(|node| node.is_ok_and(|node| listed.next() == Some(&node)));
    if is_same && listed.next().is_none() {
        return Ok(());
    }
    let mut rebuild = TreeFromNodes::default();
    // Both walks go in path order.
    for (node, id) in stored().zip(tree.walk(NodeId::ROOT, b"/")) {
        rebuild.remember(node?, id, tree);
    }
    // Nodes tell which file they are, but any other entry is known only by its path.
    let paths: HashSet<_> = reader.files().map(|node| &node.fullpath).collect();
    rebuild.may_lose_xattrs = rebuild
        .others
        .iter()
        .any(|(path, (_, original))| original.xattrs != XattrSetId::EMPTY && !paths.contains(path));
    tree[NodeId::ROOT].kind = NodeKind::empty_dir();
    let mut nodes: Vec<_> = reader.files().collect();
    nodes.sort_by_key(|node| &node.fullpath);
    nodes.into_iter().try_for_each(|node| {
        rebuild.add(node, tree).map_err(|error| error.for_path(&node.fullpath))
    })
}

#[derive(Default)]
struct TreeFromNodes {
    /// Each file of the image, by the id of its inode.
    files: HashMap<u64, (SquashfsFileReader, NodeId, TreeNode)>,
    /// Everything else, by path. A directory is without its entries.
    others: HashMap<std::path::PathBuf, (NodeId, TreeNode)>,
    /// What each inode has become. Names that still agree in everything stay hard links.
    added: HashMap<NodeId, Vec<(ListedNode, NodeId)>>,
    may_lose_xattrs: bool,
}

impl TreeFromNodes {
    fn remember(&mut self, node: ListedNode, id: NodeId, tree: &Tree<'_>) {
        let original = &tree[id];
        match (node.inner, original.content()) {
            (InnerNode::File(file), Some(content @ Content::Stored(_))) => {
                let kind = NodeKind::File(content.clone());
                self.files.insert(file.0.id(), (file, id, TreeNode { kind, ..*original }));
            }
            _ => {
                let kind = NodeKind::empty_dir();
                self.others.insert(node.fullpath, (id, TreeNode { kind, ..*original }));
            }
        }
    }

    fn add(&mut self, node: &ListedNode, tree: &mut Tree<'_>) -> Result<()> {
        let path = &name::bytes_of(&node.fullpath);
        let (old, made) = self.inode_for(node)?;
        if name::components(path).next().is_none() {
            made.entries().ok_or(BackhandError::NotADirectory)?;
            tree[NodeId::ROOT].header = made.header;
            return Ok(());
        }
        let Some(old) = old.filter(|_| made.entries().is_none()) else {
            return tree.insert(path, made).map(drop);
        };
        let names = self.added.entry(old).or_default();
        match names.iter().find(|(it, _)| (it.header, &it.inner) == (node.header, &node.inner)) {
            Some((_, linked)) => tree.hard_link(*linked, path),
            None => tree.insert(path, made).map(|id| names.push((node.clone(), id))),
        }
    }

    /// The inode that `node` describes, and the one of the image that it stems from, if any.
    fn inode_for(&self, node: &ListedNode) -> Result<(Option<NodeId>, TreeNode)> {
        let header = node.header;
        let kind = match &node.inner {
            InnerNode::File(file) => {
                let known = self.files.get(&file.0.id()).filter(|(own, ..)| own == file);
                let foreign = || BackhandError::invalid("this node's file is of another image");
                let (_, id, original) = known.ok_or_else(foreign)?;
                return Ok((Some(*id), TreeNode { header, ..original.clone() }));
            }
            InnerNode::Dir(_) => NodeKind::empty_dir(),
            InnerNode::Symlink(link) => NodeKind::symlink(&name::bytes_of(&link.link))?,
            InnerNode::CharacterDevice(it) => NodeKind::CharDevice(it.device_number.into()),
            InnerNode::BlockDevice(it) => NodeKind::BlockDevice(it.device_number.into()),
            InnerNode::NamedPipe => NodeKind::Fifo,
            InnerNode::Socket => NodeKind::Socket,
        };
        match self.others.get(&node.fullpath) {
            Some((id, original)) => Ok((Some(*id), TreeNode { header, kind, ..*original })),
            None if self.may_lose_xattrs => Err(BackhandError::invalid(
                "it may be a renamed node, whose xattrs would be lost: use FilesystemWriter::rename",
            )),
            None => Ok((None, TreeNode::new(header, kind))),
        }
    }
}
