//! Adding, changing, moving and removing entries. Each error names the path.

use super::{Draft, FileContent};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::image::Image;
use crate::model::{FileType, NodeHeader, Xattr, name};
use crate::tree::{
    Attributes, ChangeKind, Content, MergePolicy, Merger, NodeId, NodeKind, Tree, TreeNode,
    XattrSets,
};

impl<'a> Draft<'a> {
    fn at<T>(&mut self, path: &[u8], change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        change(self).map_err(|error| error.for_entry(path))
    }

    /// Adds an entry whose parent exists and whose name is free.
    pub fn create(
        &mut self,
        path: &[u8],
        header: NodeHeader,
        kind: impl FnOnce(&mut Self) -> Result<NodeKind>,
    ) -> Result<()> {
        self.at(path, |draft| {
            let node = TreeNode::new(header, kind(draft)?);
            draft.tree.insert(path, node).map(drop)
        })
    }

    /// Adds whichever directories of `path` are missing.
    pub fn create_dirs(&mut self, path: &[u8], header: NodeHeader) -> Result<()> {
        self.at(path, |draft| draft.tree.make_dirs(path, header).map(drop))
    }

    /// Makes a directory with the defaults of new entries, and its parents, unless it exists.
    pub fn ensure_dir(&mut self, path: &[u8]) -> Result<()> {
        if self.tree.find(path, true).is_ok_and(|node| self.tree[node].is_dir()) {
            return Ok(());
        }
        self.create_with_parents(path, 0o755, NodeKind::empty_dir())
    }

    /// Adds an entry with the defaults of new ones, and its missing parents.
    pub fn create_with_parents(&mut self, path: &[u8], mode: u16, kind: NodeKind) -> Result<()> {
        self.with_parents(path, |draft| draft.create(path, draft.new_header(mode), |_| Ok(kind)))
    }

    /// Makes the missing parents of `path` for `change`, and takes them back if that is refused.
    pub fn with_parents(
        &mut self,
        path: &[u8],
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let listed = self.tree.journal.changes.len();
        self.ensure_parents(path).and_then(|()| change(self)).inspect_err(|_| {
            for made in self.tree.journal.changes.split_off(listed).iter().rev() {
                let _ = self.tree.remove(&name::bytes_of(made.path()));
            }
        })
    }

    /// Makes the missing parents of `path`, which belong to root.
    pub fn ensure_parents(&mut self, path: &[u8]) -> Result<()> {
        self.at(path, |draft| draft.make_parents(path).map(drop))
    }

    /// As [`ensure_parents`](Self::ensure_parents), and returns the absolute form of `path`.
    fn make_parents(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        let (parent, _) = name::split_last(path).ok_or(BackhandError::AlreadyExists)?;
        self.tree.make_dirs(parent, NodeHeader { uid: 0, gid: 0, ..self.new_header(0o755) })?;
        self.tree.place_of(path)
    }

    pub fn hard_link(&mut self, existing: &[u8], path: &[u8]) -> Result<()> {
        let node = self.at(existing, |draft| draft.tree.find(existing, false))?;
        self.at(path, |draft| draft.tree.hard_link(node, path))
    }

    /// Gives the regular file that `path` leads to new content, and leaves all else as it is.
    pub fn set_content(
        &mut self,
        path: &[u8],
        content: impl FnOnce(&mut Tree<'a>) -> Result<Content>,
    ) -> Result<()> {
        self.at(path, |Self { tree, .. }| {
            let node = tree.find(path, true)?;
            tree[node].content().ok_or(BackhandError::NotAFile)?;
            tree[node].kind = NodeKind::File(content(tree)?);
            Ok(())
        })
    }

    pub fn remove(&mut self, path: &[u8]) -> Result<()> {
        self.at(path, |Self { tree, .. }| {
            let (path, _) = tree.locate(path, false)?;
            let node = tree.remove(&path)?;
            tree.record_subtree(ChangeKind::Removed, &path, node);
            Ok(())
        })
    }

    pub fn rename(&mut self, from: &[u8], to: &[u8]) -> Result<()> {
        let (from, _) = self.at(from, |draft| draft.tree.locate(from, false))?;
        self.at(to, |Self { tree, .. }| {
            let to = tree.place_of(to)?;
            let replaced = tree.find(&to, false).ok();
            tree.rename(&from, &to)?;
            if from != to {
                replaced
                    .into_iter()
                    .for_each(|it| tree.record_subtree(ChangeKind::Removed, &to, it));
                tree.record(ChangeKind::Moved, &to, format!("from {}", escape(&from)));
            }
            Ok(())
        })
    }

    /// As [`rename`](Self::rename), but into a `to` that ends in `/`, and with missing parents made.
    pub fn move_to(&mut self, from: &[u8], to: &[u8]) -> Result<()> {
        let (found, _) = self.at(from, |draft| draft.tree.locate(from, false))?;
        let own_name = name::components(&found).next_back().filter(|_| to.ends_with(b"/"));
        let to = [to, own_name.unwrap_or_default()].concat();
        self.with_parents(&to, |draft| draft.rename(from, &to))
    }

    pub fn change_header(
        &mut self,
        path: &[u8],
        change: impl FnOnce(&mut NodeHeader),
    ) -> Result<()> {
        self.change_attributes(path, |attributes, _| {
            change(&mut attributes.header);
            Ok(())
        })
    }

    pub fn set_xattr(&mut self, path: &[u8], xattr: Xattr) -> Result<()> {
        self.change_attributes(path, |attributes, sets| {
            attributes.xattrs = sets.with(attributes.xattrs, xattr)?;
            Ok(())
        })
    }

    pub fn remove_xattr(&mut self, path: &[u8], name: &[u8]) -> Result<()> {
        self.change_attributes(path, |Attributes { xattrs, .. }, sets| {
            let missing = || BackhandError::invalid(format!("there is no xattr {}", escape(name)));
            *xattrs = sets.without(*xattrs, name).ok_or_else(missing)?;
            Ok(())
        })
    }

    fn change_attributes(
        &mut self,
        path: &[u8],
        change: impl FnOnce(&mut Attributes, &mut XattrSets) -> Result<()>,
    ) -> Result<()> {
        self.at(path, |Self { tree, .. }| {
            let (path, node) = tree.locate(path, false)?;
            let mut attributes = Attributes::of(&tree[node]);
            change(&mut attributes, &mut tree.xattr_sets)?;
            tree.set_attributes(node, &path, attributes);
            Ok(())
        })
    }

    /// Makes or replaces a file, as putting one from the host would.
    pub fn write_file(&mut self, path: &[u8], content: FileContent<'a>) -> Result<()> {
        if name::wants_directory(path) {
            return Err(BackhandError::invalid("a file's path cannot end in /").for_entry(path));
        }
        let content = self.at(path, |draft| draft.adopt(content))?;
        self.put_kind(path, NodeKind::File(content))
    }

    /// Gives an inode new content, a new target or a new device number, or makes one of mode 644.
    pub fn put_kind(&mut self, path: &[u8], kind: NodeKind) -> Result<()> {
        self.merge_new(path, false, MergePolicy::Put, |draft, _| {
            draft.tree.add(TreeNode::new(draft.new_header(0o644), kind))
        })
    }

    pub fn copy_from(&mut self, image: &Image<'a>, from: &[u8], to: &[u8]) -> Result<()> {
        let node = self.tree.load_from(image, from)?;
        let file_type = self.tree[node].kind.file_type();
        self.merge_new(to, file_type == FileType::Dir, MergePolicy::Overwrite, |draft, place| {
            if file_type != FileType::Dir
                && draft.tree.find(place, false).is_ok_and(|it| draft.tree[it].is_dir())
            {
                return Err(MergePolicy::Overwrite.clash(FileType::Dir, file_type));
            }
            Ok(node)
        })
    }

    /// Merges the node that `make` gives at `path`, whose missing parents are made. `make` gets the
    /// absolute form of the path. A directory goes where a link at the end of the path leads.
    pub(super) fn merge_new(
        &mut self,
        path: &[u8],
        is_dir: bool,
        policy: MergePolicy<'_>,
        make: impl FnOnce(&mut Self, &[u8]) -> Result<NodeId>,
    ) -> Result<()> {
        self.at(path, |draft| {
            let found = draft.tree.locate(path, is_dir).map(|(place, _)| place);
            let place = found.or_else(|_| draft.make_parents(path))?;
            let node = make(draft, &place)?;
            draft.merge(node, &place, policy)
        })
    }

    /// `path` is absolute and without links, and its parent exists.
    pub fn merge(&mut self, source: NodeId, path: &[u8], policy: MergePolicy<'_>) -> Result<()> {
        Merger::new(&mut self.tree, policy, &self.settings.parallelism).merge(source, path)
    }
}
