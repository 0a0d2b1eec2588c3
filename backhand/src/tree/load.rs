//! The tree of an existing image, with its content left where it is stored.

use std::collections::{BTreeMap, HashMap};

use super::{Content, Name, NodeId, NodeKind, Tree, TreeNode, XattrSetId};
use crate::error::Result;
use crate::image::{DirEntry, Image};
use crate::limits::Budget;
use crate::model::{Body, Metadata, StoredFile};

pub(crate) struct Origin<'a> {
    pub image: Image<'a>,
    /// How many bytes of each fragment block were in use when the tree was loaded.
    pub fragment_use: BTreeMap<u32, u64>,
}

impl Origin<'_> {
    /// How many distinct bytes of each fragment block `files` use.
    pub fn fragment_use_by<'f>(
        &self,
        files: impl Iterator<Item = &'f StoredFile>,
    ) -> BTreeMap<u32, u64> {
        let mut tails: Vec<(u32, u32, u32)> = files
            .filter_map(|file| {
                let (tail, len) = (file.body.tail?, file.body.tail_len(self.image.block_size()));
                (len > 0).then_some((tail.fragment, tail.offset, len as u32))
            })
            .collect();
        tails.sort_unstable();
        let per_fragment = tails.chunk_by(|a, b| a.0 == b.0).map(|tails| {
            let (mut used, mut reached) = (0, 0);
            for &(_, offset, len) in tails {
                let end = (u64::from(offset) + u64::from(len)).max(reached);
                used += end - reached.max(offset.into());
                reached = end;
            }
            (tails[0].0, used)
        });
        per_fragment.collect()
    }
}

struct Loader<'a> {
    tree: Tree<'a>,
    image: Image<'a>,
    linked: HashMap<u64, NodeId>,
    xattr_sets: HashMap<u32, XattrSetId>,
    budget: Budget,
    /// The directories on the way to the latest entry, each with the entries found so far. They
    /// come sorted, and a map built from them in one go is faster and denser.
    open: Vec<(NodeId, Vec<(Name, NodeId)>)>,
}

impl<'a> Tree<'a> {
    pub fn load(image: &Image<'a>) -> Result<Self> {
        let mut loader = Loader {
            tree: Tree { nodes: Vec::new(), ..Tree::default() },
            image: image.clone(),
            linked: HashMap::new(),
            xattr_sets: HashMap::new(),
            budget: image.metadata_budget(),
            open: Vec::new(),
        };
        for entry in image.walk() {
            let entry = entry?;
            loader.add(&entry).map_err(|error| error.for_path(entry.path()))?;
        }
        loader.close_down_to(0)?;
        let mut tree = loader.tree;
        let mut origin = Origin { image: image.clone(), fragment_use: BTreeMap::new() };
        origin.fragment_use =
            origin.fragment_use_by(tree.nodes.iter().filter_map(TreeNode::stored));
        tree.origin = Some(origin);
        tree.cancellation = image.cancellation().clone();
        Ok(tree)
    }
}

impl TreeNode {
    pub fn stored(&self) -> Option<&StoredFile> {
        match self.content()? {
            Content::Stored(file) => Some(file),
            _ => None,
        }
    }
}

impl Loader<'_> {
    fn close_down_to(&mut self, depth: usize) -> Result<()> {
        for (directory, entries) in self.open.drain(depth.min(self.open.len())..) {
            *self.tree.entries_mut(directory)? = entries.into_iter().collect();
        }
        Ok(())
    }

    fn add(&mut self, entry: &DirEntry) -> Result<()> {
        self.close_down_to(entry.depth())?;
        let metadata = entry.metadata();
        let id = match self.linked.get(&metadata.id()) {
            Some(id) => *id,
            None => {
                let node = self.node_of(metadata)?;
                self.tree.add(node)?
            }
        };
        if metadata.is_linkable() {
            self.linked.insert(metadata.id(), id);
        }
        if let Some((_, siblings)) = self.open.last_mut() {
            siblings.push((Name::new(entry.name_bytes()), id));
        }
        self.open.extend(metadata.is_dir().then(|| (id, Vec::new())));
        Ok(())
    }

    fn node_of(&mut self, metadata: &Metadata) -> Result<TreeNode> {
        let kind = match &metadata.body {
            Body::Dir(_) => NodeKind::empty_dir(),
            Body::File(body) => NodeKind::File(Content::Stored(StoredFile {
                body: *body,
                block_list: metadata.trailer,
            })),
            Body::Symlink(target) => NodeKind::Symlink(target.clone()),
            Body::BlockDevice(device) => NodeKind::BlockDevice(*device),
            Body::CharDevice(device) => NodeKind::CharDevice(*device),
            Body::Fifo => NodeKind::Fifo,
            Body::Socket => NodeKind::Socket,
        };
        let xattrs =
            metadata.xattr_index.map_or(Ok(XattrSetId::EMPTY), |index| self.xattr_set(index))?;
        Ok(TreeNode { xattrs, ..TreeNode::new(metadata.header, kind) })
    }

    fn xattr_set(&mut self, index: u32) -> Result<XattrSetId> {
        if let Some(id) = self.xattr_sets.get(&index) {
            return Ok(*id);
        }
        let set = self.image.stored_xattr_set(index, &mut self.budget)?;
        Ok(*self.xattr_sets.entry(index).or_insert(self.tree.xattr_sets.intern(set)))
    }
}
