//! From paths as users give them to absolute ones without links.

use std::path::{Path, PathBuf};

use super::{ChangeKind, Editor};
use crate::error::{BackhandError, Result};
use crate::model::NodeHeader;
use crate::model::name::{self, Namespace};
use crate::tree::{NodeId, NodeKind, TreeNode};

impl Editor<'_> {
    /// The absolute path that `path` leads to now, without links, `.` or `..`.
    pub fn canonicalize(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let found = self.locate(name::bytes_of(path.as_ref()), true);
        found.map(|(path, _)| name::path_of(&path).into_owned()).map_err(|it| it.for_path(path))
    }

    /// An entry that exists.
    pub(super) fn locate(&self, path: &[u8], follow_last: bool) -> Result<(Vec<u8>, NodeId)> {
        let mut found = (b"/".to_vec(), NodeId::ROOT);
        for (name, node) in self.writer.tree.resolve(&NodeId::ROOT, path, follow_last)? {
            name::push(&mut found.0, &name);
            found.1 = node;
        }
        Ok(found)
    }

    /// A path whose parent exists.
    pub(super) fn place(&self, path: &[u8]) -> Result<Vec<u8>> {
        let (_, name) = self.writer.tree.find_parent(path)?;
        let (mut place, _) =
            self.locate(&path[..name.as_ptr().addr() - path.as_ptr().addr()], true)?;
        name::push(&mut place, name);
        Ok(place)
    }

    /// The same as [`place`](Self::place), after making the parents, which belong to root.
    pub(super) fn make_parents(&mut self, path: &[u8]) -> Result<Vec<u8>> {
        let mut names = name::components(path);
        let last = names.next_back().ok_or(BackhandError::AlreadyExists)?;
        let mut place = b"/".to_vec();
        for name in names {
            name::push(&mut place, name);
            let header = NodeHeader { uid: 0, gid: 0, ..self.new_header(0o755) };
            let tree = &mut self.writer.tree;
            if matches!(tree.find(&place, false), Err(BackhandError::NotFound)) {
                let node = tree.insert(&place, TreeNode::new(header, NodeKind::empty_dir()))?;
                self.record_tree(ChangeKind::Added, &place, node);
            }
            (place, _) = self.locate(&place, true)?;
        }
        name::push(&mut place, last);
        self.place(&place)
    }
}
