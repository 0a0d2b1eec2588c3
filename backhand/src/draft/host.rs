//! The operations that take files of the host.

use std::fs;
use std::path::Path;

use super::Editor;
use super::merge::Policy;
use crate::error::{BackhandError, Result};
use crate::model::name;
use crate::tree::ImportOptions;
use crate::tree::{NodeId, NodeKind, TreeNode};

/// Each of these makes missing parents. A `source` that is a link is followed, and links below it
/// are stored as links. Files are read again when writing, and must not change until then.
impl Editor<'_> {
    /// Adds a file or a tree at `path`. Directories merge; any other name must be free.
    pub fn add(&mut self, source: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
        self.take(source.as_ref(), path.as_ref(), Policy::Add)
    }

    /// Adds or replaces a file, or all the files of a tree.
    ///
    /// What exists keeps its mode, owner, xattrs and hard links, and its time and stored blocks too
    /// if the content is the same. An entry of another type is in the way, also a symbolic link,
    /// unless a directory is put on a link to one. A file goes into a `path` that ends in `/`.
    pub fn put(&mut self, source: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
        self.take(source.as_ref(), path.as_ref(), Policy::Put)
    }

    /// Gives the regular file at `path` the content of `source`, as [`put`](Self::put) does, but
    /// only if it exists.
    pub fn replace(&mut self, source: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
        let entry = self.writer.entry(&path)?;
        if let Some(target) = entry.link_target() {
            let fault = format!(
                "it is a symbolic link to {}, and only a file can be given new content",
                crate::escape::escape_path(&target)
            );
            return Err(BackhandError::invalid(fault).for_path(path));
        }
        entry.file_len().ok_or_else(|| BackhandError::NotAFile.for_path(&path))?;
        self.put(source, path)
    }

    /// Makes what is below `path` equal to what is below the directory `source`: in names, types,
    /// content and permission bits.
    ///
    /// Content is compared byte by byte, in parallel, and equal files keep their stored blocks and
    /// their times. What exists keeps its owner and xattrs, and its setuid, setgid and sticky bits
    /// unless its other bits change.
    pub fn sync(&mut self, source: impl AsRef<Path>, path: impl AsRef<Path>) -> Result<()> {
        self.take(source.as_ref(), path.as_ref(), Policy::Sync)
    }

    fn take(&mut self, source: &Path, path: &Path, policy: Policy<'_>) -> Result<()> {
        let unreadable = |error| BackhandError::host("read", source, error);
        let metadata = fs::metadata(source).map_err(unreadable)?;
        if matches!(policy, Policy::Sync) && !metadata.is_dir() {
            return Err(unreadable(std::io::ErrorKind::NotADirectory.into()));
        }
        let mut bytes = name::bytes_of(path).to_vec();
        if !metadata.is_dir() && bytes.ends_with(b"/") {
            bytes.extend(source.file_name().unwrap_or_default().as_encoded_bytes());
        }
        let mut take = || {
            let found = self.locate(&bytes, metadata.is_dir()).map(|(path, _)| path);
            let path = found.or_else(|_| self.make_parents(&bytes))?;
            let node = if metadata.is_dir() || metadata.is_file() {
                let options = self.import_options();
                self.stage(source, &path, options)?
            } else {
                let content = self.writer.tree.content_at(source)?;
                self.writer
                    .tree
                    .add(TreeNode::new(self.new_header(0o644), NodeKind::File(content)))?
            };
            self.merge(node, &path, policy)
        };
        take().map_err(|error| error.for_path(path))
    }

    pub(crate) fn import_options(&self) -> ImportOptions<'static> {
        let options = ImportOptions::new().xattrs(self.takes_xattrs).adjust(|_, _, xattrs| {
            // The host's label says nothing about the policy of the image.
            xattrs.retain(|xattr| xattr.name != b"security.selinux");
            Ok(())
        });
        let options = self.owner.into_iter().fold(options, |it, (uid, gid)| it.owner(uid, gid));
        let options = self.time.into_iter().fold(options, ImportOptions::mtime);
        self.latest_time.into_iter().fold(options, ImportOptions::latest_mtime)
    }

    /// Reads `source` into nodes that have no name in the image yet. Errors speak of it as `path`.
    pub(crate) fn stage(
        &mut self,
        source: &Path,
        path: &[u8],
        options: ImportOptions<'_>,
    ) -> Result<NodeId> {
        let source =
            fs::canonicalize(source).map_err(|it| BackhandError::host("read", source, it))?;
        let empty_header = self.new_header(0o755);
        let empty = TreeNode::new(empty_header, NodeKind::empty_dir());
        let root = std::mem::replace(&mut self.writer.tree[NodeId::ROOT], empty);
        let place = name::path_of(path);
        let parents = self.writer.push_dir_all(place.parent().unwrap_or(&place), empty_header);
        let imported = parents.and_then(|()| self.writer.import(source, &place, &options));
        let found = self.writer.tree.find(path, false);
        let staged_root = std::mem::replace(&mut self.writer.tree[NodeId::ROOT], root);
        self.warnings.extend(imported?.warnings().iter().map(ToString::to_string));
        match found? {
            NodeId::ROOT => self.writer.tree.add(staged_root),
            node => Ok(node),
        }
    }
}
