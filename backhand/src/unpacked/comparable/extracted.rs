//! An extracted tree as the tree of a draft, completed from the old image where it cannot speak.

use std::collections::HashSet;
use std::path::Path;

use super::closed::ClosedEntries;
use super::options::{DirectoryOptions, DirectoryOrigin};
use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::host::{self, HAS_UNIX_FILES};
use crate::model::{FileType, Xattr, name};
use crate::tree::{ImportEntry, ImportOptions, Name, NodeId, Tree, XattrSetId, are_equal};

const SET_ID_BITS: u16 = 0o6000;
const SELINUX_LABEL: &[u8] = b"security.selinux";

/// Replaces the tree of `draft` with that in `directory`, and tells how that was taken. With
/// `shares_content`, files that have not changed keep their stored blocks.
pub(super) fn adopt(
    draft: &mut Draft<'_>,
    directory: &Path,
    options: &DirectoryOptions,
    shares_content: bool,
) -> Result<DirectoryOrigin> {
    let is_root = matches!(host::process::effective_user(), Some((0, _)));
    let closed = ClosedEntries::below(directory);
    let is_taken = |entry: &ImportEntry<'_>| {
        // An entry of unknown type may be a directory on the way.
        let is_dir = entry.file_type().is_none_or(|it| it == FileType::Dir);
        entry.path == b"/"
            || options.scope.needs(entry.path, is_dir) && (is_root || !closed.note(entry))
    };
    let root = draft.stage(directory, b"/", ImportOptions::new().filter(is_taken))?;
    let tree = &mut draft.tree;
    if !tree[root].is_dir() {
        return Err(BackhandError::host("read", directory, std::io::ErrorKind::NotADirectory));
    }
    let origin = options.origin.unwrap_or_else(|| origin_by_owners(tree, root, &closed));
    let has_label = |node: NodeId| {
        tree.xattr_sets.get(tree[node].xattrs).iter().any(|it| it.name == SELINUX_LABEL)
    };
    let mut completer = TreeCompleter {
        is_users: origin == DirectoryOrigin::User,
        sees_trusted: is_root,
        has_host_labels: has_label(root) && !has_label(NodeId::ROOT),
        options,
        closed: &closed,
        pairs: vec![(NodeId::ROOT, root)],
        missing: Vec::new(),
        unread: Vec::new(),
        tree,
    };
    completer.match_names(root)?;
    closed.require_claimed()?;
    draft.warnings.extend(completer.warnings());

    let mut pairs = completer.pairs.clone();
    let equal = match shares_content {
        true => are_equal(completer.tree, &options.parallelism, &pairs)?,
        false => vec![false; pairs.len()],
    };
    completer.complete(root)?;
    let mut equal = equal.into_iter();
    pairs.retain(|_| equal.next() == Some(true));
    for (old, new) in pairs {
        tree[new].kind = tree[old].kind.clone();
    }
    tree[NodeId::ROOT] = tree[root].clone();
    Ok(origin)
}

/// Root gives the top directory the owner that it has in the image. An ordinary user cannot, nor give
/// any file away.
fn origin_by_owners(tree: &Tree<'_>, root: NodeId, closed: &ClosedEntries<'_>) -> DirectoryOrigin {
    let user = tree[root].header.uid;
    let mut owners = tree.walk(root, b"/").map(|it| tree[it].header.uid).chain(closed.owners());
    let is_users = !HAS_UNIX_FILES
        || user != 0
            && (user != tree[NodeId::ROOT].header.uid || owners.all(|owner| owner == user));
    if is_users { DirectoryOrigin::User } else { DirectoryOrigin::Root }
}

/// Gives the nodes that were read from the host what only the old image knows.
struct TreeCompleter<'c, 'a> {
    tree: &'c mut Tree<'a>,
    options: &'c DirectoryOptions,
    closed: &'c ClosedEntries<'c>,
    is_users: bool,
    /// Linux hides the `trusted.` namespace from all but root.
    sees_trusted: bool,
    /// A host with SELinux labels every file, which says nothing about the image.
    has_host_labels: bool,
    /// An old and a new node of one path and type.
    pairs: Vec<(NodeId, NodeId)>,
    /// The old nodes that the host could not hold or show, each with its new directory and its name.
    missing: Vec<(NodeId, Name, NodeId)>,
    /// The paths of those that it could not show.
    unread: Vec<Vec<u8>>,
}

impl TreeCompleter<'_, '_> {
    /// Walks the directories that both trees have.
    fn match_names(&mut self, root: NodeId) -> Result<()> {
        let mut pending = vec![(NodeId::ROOT, root, b"/".to_vec())];
        while let Some((old_directory, directory, above)) = pending.pop() {
            self.tree.cancellation.check()?;
            for (name, old) in &self.tree[old_directory].entries().cloned().unwrap_or_default() {
                let name = Name::new(name);
                let mut path = above.clone();
                name::push(&mut path, &name);
                let file_type = self.tree[old].kind.file_type();
                match self.tree.get(directory, &name) {
                    Some(new) if self.tree[new].kind.file_type() == file_type => {
                        self.pairs.push((old, new));
                        pending.extend((file_type == FileType::Dir).then_some((old, new, path)));
                    }
                    None if self.is_users && self.is_unsaid(old, path) => {
                        self.missing.push((directory, name, old));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Whether a user's tree lacks `old` without having removed it.
    fn is_unsaid(&mut self, old: NodeId, path: Vec<u8>) -> bool {
        let node = &mut self.tree[old];
        let is_unfit = name::split_last(&path).and_then(|(_, own)| host::names::fault_here(own));
        let is_plain = matches!(node.kind.file_type(), FileType::File | FileType::Dir);
        if is_unfit.is_some() || !HAS_UNIX_FILES && !is_plain {
            return true;
        }
        if let Some(mode) = self.closed.claim(&path, node) {
            if !self.options.ignores_modes {
                node.header.permissions = mode | node.header.permissions & SET_ID_BITS;
            }
            self.unread.push(path);
            return true;
        }
        matches!(node.kind.file_type(), FileType::BlockDevice | FileType::CharDevice)
    }

    fn warnings(&self) -> Vec<String> {
        let of_user = self.is_users.then(|| {
            "taken as an ordinary user's tree: owners, set-id bits, devices and privileged xattrs \
             count as unchanged, and new entries belong to root"
                .to_owned()
        });
        let unread = self.unread.iter().map(|path| {
            format!(
                "{} cannot be read, and counts as unchanged by its time and length",
                escape(path)
            )
        });
        of_user.into_iter().chain(unread).collect()
    }

    fn complete(mut self, root: NodeId) -> Result<()> {
        // Of the names of a hard-linked file, the first that the old image has speaks for all.
        let mut done = HashSet::new();
        let known = std::mem::take(&mut self.pairs).into_iter().map(|(old, new)| (Some(old), new));
        let all: Vec<_> = self.tree.walk(root, b"/").map(|new| (None, new)).collect();
        for (old, new) in known.chain(all).filter(|(_, new)| done.insert(*new)) {
            self.complete_node(old, new);
        }
        self.missing
            .iter()
            .try_for_each(|(directory, name, old)| self.tree.link(*directory, name, *old))
    }

    fn complete_node(&mut self, old: Option<NodeId>, new: NodeId) {
        let file_type = self.tree[new].kind.file_type();
        let was = old.map(|old| self.tree[old].header);
        let header = &mut self.tree[new].header;
        if self.is_users {
            (header.uid, header.gid) = was.map_or((0, 0), |it| (it.uid, it.gid));
            header.permissions |= was.map_or(0, |it| it.permissions & SET_ID_BITS);
        }
        // Linux keeps no mode for a symlink.
        let has_mode = HAS_UNIX_FILES && file_type != FileType::Symlink;
        if let Some(was) = was.filter(|_| !has_mode || self.options.ignores_modes) {
            header.permissions = was.permissions;
        }
        let sets = &self.tree.xattr_sets;
        let old_xattrs = old.map_or(XattrSetId::EMPTY, |old| self.tree[old].xattrs);
        let said = sets.get(self.tree[new].xattrs).iter().filter(|it| self.can_say(it, file_type));
        let kept = sets.get(old_xattrs).iter().filter(|it| !self.can_say(it, file_type));
        let xattrs = said.chain(kept).cloned().collect();
        self.tree[new].xattrs = self.tree.xattr_sets.replaced(old_xattrs, xattrs);
    }

    /// Whether the tree can show that an entry has, or lacks, this xattr.
    fn can_say(&self, xattr: &Xattr, file_type: FileType) -> bool {
        match &xattr.name[..] {
            _ if !xattr.is_storable() || !HAS_UNIX_FILES => false,
            // Linux refuses these on all other types, even to root.
            name if name.starts_with(b"user.") => {
                matches!(file_type, FileType::File | FileType::Dir)
            }
            _ if self.is_users => false,
            name if name.starts_with(b"trusted.") => self.sees_trusted,
            name => name != SELINUX_LABEL || !self.has_host_labels,
        }
    }
}
