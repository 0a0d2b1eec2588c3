//! Undoing, in the nodes that were read from the tree, what suited it to another host.

use std::collections::HashSet;

use super::directory::Unpacked;
use super::manifest::ManifestEntry;
use super::words::quoted;
use crate::error::Result;
use crate::host::HAS_UNIX_FILES;
use crate::model::{FileType, name};
use crate::tree::{NodeId, Tree};

/// The directory that `path` lies in, and its last name. No link is followed.
pub(super) fn place<'p>(
    tree: &Tree<'_>,
    root: NodeId,
    path: &'p [u8],
) -> Option<(NodeId, &'p [u8])> {
    let mut names = name::components(path);
    let last = names.next_back()?;
    let parent = names.try_fold(root, |directory, name| tree.get(directory, name))?;
    tree[parent].entries().map(|_| (parent, last))
}

/// For the lines with `target=` or `as=` whose directory is gone. Nothing on disk showed the user
/// these links and names, so the loss may not be meant.
pub(super) fn orphan_warning(orphans: &[&ManifestEntry]) -> Option<String> {
    let first = quoted(&orphans.first()?.path);
    let others = match orphans.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!(
        "leaving out {first}{others} with target= or as= in the manifest, whose directory is gone: if \
         it was renamed, rename the lines too; if git dropped it once it was empty, make it again"
    ))
}

impl Unpacked {
    /// Gives each entry that is stored under another name its own. A directory's line comes before
    /// those of its entries, so their paths lead to it by then.
    pub(super) fn restore_names(&self, tree: &mut Tree<'_>, root: NodeId) -> Result<()> {
        let mut claimed = HashSet::new();
        for record in &self.manifest.entries {
            let Some(stored) = &record.stored_name else { continue };
            let Some((parent, own)) = place(tree, root, &record.path) else { continue };
            if !claimed.insert((parent, stored)) {
                let fault = format!("shares as={} with another line", quoted(stored));
                return Err(self.refuse(record, &fault));
            }
            if stored == own || tree.get(parent, stored).is_none() {
                continue;
            }
            if tree.get(parent, own).is_some() {
                let fault = format!("is in the tree twice, also as {}", quoted(stored));
                return Err(self.refuse(record, &fault));
            }
            let node = tree.unlink(parent, stored)?;
            tree.link(parent, own, node)?;
        }
        Ok(())
    }

    /// A copy to Windows drops a link or makes a file of it, and either would pass for an edit.
    pub(super) fn require_links(&self, tree: &Tree<'_>, root: NodeId) -> Result<()> {
        if HAS_UNIX_FILES {
            return Ok(());
        }
        let is_link = |path| {
            let node = place(tree, root, path).and_then(|(parent, own)| tree.get(parent, own));
            node.is_some_and(|it| tree[it].kind.file_type() == FileType::Symlink)
        };
        let mut links = self.manifest.entries.iter().filter(|it| it.file_type == FileType::Symlink);
        match links.find(|it| it.is_in_tree() && !is_link(&it.path)) {
            None => Ok(()),
            Some(lost) => Err(self.refuse(
                lost,
                "is no link in the tree, as after a copy to this system: 'unpack --portable' \
                 makes a directory that can be copied here",
            )),
        }
    }
}
