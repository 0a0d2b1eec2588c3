//! The entries of an existing image as nodes, with their content left where it is stored.

use std::collections::{BTreeMap, HashMap};

use super::{
    CompactFile, Content, CopiedFile, Entries, Name, NodeId, NodeKind, Origin, Tree, TreeNode,
    XattrSetId,
};
use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Image, Meter};
use crate::model::{Body, HardLinks, ImagePath, Metadata};

const ROOM_FOR_NEW_NODES: u64 = 256;

impl<'a> Tree<'a> {
    pub fn load(image: &Image<'a>) -> Result<Self> {
        let _span = tracing::debug_span!("load").entered();
        let cancellation = image.cancellation().clone();
        let mut tree = Tree { nodes: Vec::new(), cancellation, ..Tree::default() };
        // Growing would leave copies behind. The count is only a claim, so the limit bounds it.
        let affordable = image.metadata_budget().limit() / size_of::<TreeNode>() as u64;
        let count =
            (u64::from(image.superblock().inode_count) + ROOM_FOR_NEW_NODES).min(affordable);
        tree.nodes.try_reserve_exact(count as usize).ok();
        Loader::run(&mut tree, image, b"/", None)?;
        let mut origin = Origin { image: image.clone(), fragment_use: BTreeMap::new() };
        origin.fragment_use =
            origin.fragment_use_by(tree.nodes.iter().filter_map(TreeNode::stored));
        tree.origin = Some(origin);
        Ok(tree)
    }

    /// Adds nodes without a name for `path` in another image, and for all that is below it.
    pub fn load_from(&mut self, image: &Image<'a>, path: &[u8]) -> Result<NodeId> {
        let known = self.other_images.iter().position(|other| other.is_clone_of(image));
        let index = known.unwrap_or_else(|| {
            self.other_images.push(image.clone());
            self.other_images.len() - 1
        });
        Loader::run(self, image, path, Some(index))
    }
}

struct Loader<'l, 'a> {
    tree: &'l mut Tree<'a>,
    image: &'l Image<'a>,
    /// The image's place among the tree's other images, unless it is the tree's origin.
    other_image: Option<usize>,
    xattr_sets: HashMap<u32, XattrSetId>,
    meter: Meter,
    /// The directories on the way to the latest entry, each with the entries found so far.
    open: Vec<(NodeId, Entries)>,
}

impl<'l, 'a> Loader<'l, 'a> {
    /// Returns the node of `path`.
    fn run(
        tree: &'l mut Tree<'a>,
        image: &'l Image<'a>,
        path: &[u8],
        other_image: Option<usize>,
    ) -> Result<NodeId> {
        let meter = Meter::new(image);
        let mut loader =
            Self { tree, image, other_image, meter, xattr_sets: HashMap::new(), open: Vec::new() };
        let mut links = HardLinks::default();
        let mut top = None;
        for entry in image.walk_from(ImagePath::new(path)) {
            let entry = entry?;
            let id = links.shared(entry.metadata(), || loader.add_node(entry.metadata()));
            let id = id.map_err(|error| error.for_entry(entry.path_bytes()))?;
            let (_, top_depth) = *top.get_or_insert((id, entry.depth()));
            loader.close_down_to(entry.depth() - top_depth)?;
            loader.add_name(&entry, id);
        }
        loader.close_down_to(0)?;
        top.map(|(id, _)| id).ok_or(BackhandError::NotFound)
    }

    fn close_down_to(&mut self, depth: usize) -> Result<()> {
        for (directory, mut entries) in self.open.drain(depth.min(self.open.len())..) {
            entries.shrink_to_fit();
            *self.tree.entries_mut(directory)? = entries;
        }
        Ok(())
    }

    fn add_name(&mut self, entry: &DirEntry, id: NodeId) {
        if let Some((_, siblings)) = self.open.last_mut() {
            siblings.insert(entry.name_bytes(), id);
        }
        self.open.extend(entry.metadata().is_dir().then(|| (id, Entries::default())));
    }

    fn add_node(&mut self, metadata: &Metadata) -> Result<NodeId> {
        let kind = match (&metadata.body, self.other_image) {
            (Body::Dir(_), _) => NodeKind::empty_dir(),
            (Body::File(_), None) => {
                let file = CompactFile::new(metadata.stored_file()?, self.image.block_size());
                NodeKind::File(Content::Stored(file))
            }
            (Body::File(body), Some(image)) => {
                // It may have to be decoded, so it is held to the limits of its image now.
                self.meter.content(self.image, metadata)?;
                self.meter.tail(body)?;
                let copied = CopiedFile { image, file: metadata.stored_file()? };
                NodeKind::File(Content::Copied(copied.into()))
            }
            (Body::Symlink(target), _) => NodeKind::Symlink(Name::new(target).into()),
            (Body::BlockDevice(device), _) => NodeKind::BlockDevice(*device),
            (Body::CharDevice(device), _) => NodeKind::CharDevice(*device),
            (Body::Fifo, _) => NodeKind::Fifo,
            (Body::Socket, _) => NodeKind::Socket,
        };
        let xattrs =
            metadata.xattr_index.map_or(Ok(XattrSetId::EMPTY), |index| self.xattr_set(index))?;
        self.tree.add(TreeNode { xattrs, ..TreeNode::new(metadata.header, kind) })
    }

    fn xattr_set(&mut self, index: u32) -> Result<XattrSetId> {
        if let Some(id) = self.xattr_sets.get(&index) {
            return Ok(*id);
        }
        let set = self.image.stored_xattr_set(index, &mut self.meter.metadata)?;
        Ok(*self.xattr_sets.entry(index).or_insert(self.tree.xattr_sets.intern(set)))
    }
}
