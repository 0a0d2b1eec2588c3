//! Appending. The old root is taken out of the tree, so that the new entries are built in an empty one.
//! Then the old entries get their names back, beside the new.

use super::options::BuildOptions;
use super::source::SourceStyle;
use super::warnings::Warnings;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::facade::FilesystemWriter;
use crate::model::name::components;
use crate::tree::{Entries, Name, NodeId, NodeKind, Tree, TreeNode, XattrSetId};

/// The old root, which has no name while the new entries are built.
pub(super) struct OldEntries {
    root: NodeId,
}

/// The names in the root, in order.
pub(super) fn root_names(writer: &FilesystemWriter<'_>) -> Result<Vec<Vec<u8>>> {
    Ok(writer.entry("/")?.children().map(|(name, _)| name.to_vec()).collect())
}

/// `name`, or the first of `name_1`, `name_2` and so on that is free. The search goes on after
/// `last_number`, so that thousands of equal names do not each start from 1.
pub(super) fn free_name(
    name: &[u8],
    last_number: &mut u64,
    is_taken: impl Fn(&[u8]) -> bool,
    warnings: &mut Warnings<'_>,
) -> Vec<u8> {
    let numbered = std::iter::repeat_with(|| {
        *last_number += 1;
        [name, format!("_{last_number}").as_bytes()].concat()
    });
    let mut candidates = std::iter::once(name.to_vec()).chain(numbered);
    let free = candidates.find(|name| !is_taken(name)).unwrap_or_default();
    if free != name {
        let name = escape(name);
        let free = escape(&free);
        warnings.warn(format_args!("the root has '{name}' already, so this one becomes '{free}'"));
    }
    free
}

impl OldEntries {
    pub fn set_aside(tree: &mut Tree<'_>, options: &BuildOptions) -> Result<Self> {
        check(tree, options)?;
        let root = &mut tree[NodeId::ROOT];
        let empty = TreeNode { kind: NodeKind::empty_dir(), xattrs: XattrSetId::EMPTY, ..*root };
        let old = std::mem::replace(root, empty);
        Ok(Self { root: tree.add(old)? })
    }

    /// Returns the names that the new entries of the root end up with.
    pub fn bring_back(
        self,
        writer: &mut FilesystemWriter<'_>,
        style: SourceStyle,
        options: &BuildOptions,
        warnings: &mut Warnings<'_>,
    ) -> Result<Vec<Vec<u8>>> {
        let mut names = root_names(writer)?;
        let tree = &mut writer.draft.tree;
        let old = match &options.root_becomes {
            Some(name) => Entries::from_iter([(Name::checked(name)?, self.root)]),
            None => std::mem::take(tree.entries_mut(self.root)?),
        };
        for name in names.iter_mut().filter(|name| old.contains(name)) {
            if style.keeps_paths() {
                return Err(clash(name));
            }
            let is_taken = |it: &[u8]| old.contains(it) || tree.get(NodeId::ROOT, it).is_some();
            let free = free_name(name, &mut 0, is_taken, warnings);
            let node = tree.unlink(NodeId::ROOT, name)?;
            tree.link(NodeId::ROOT, &free, node)?;
            *name = free;
        }
        tree.entries_mut(NodeId::ROOT)?.extend(&old);
        Ok(names)
    }
}

/// Refuses at once what could only fail after the long work.
fn check(tree: &Tree<'_>, options: &BuildOptions) -> Result<()> {
    if let Some(name) = &options.root_becomes {
        if matches!(&name[..], b"" | b"." | b"..") || name.contains(&b'/') {
            return Err(BackhandError::invalid("-root-becomes: give a name, not a path"));
        }
        return Ok(());
    }
    let is_old = |path: &&[u8]| {
        components(path).next().is_some_and(|name| tree.get(NodeId::ROOT, name).is_some())
    };
    options.pseudo.paths().filter(is_old).min().map_or(Ok(()), |path| Err(clash(path)))
}

fn clash(path: &[u8]) -> BackhandError {
    BackhandError::invalid(format!(
        "{}: appending cannot change what the image has already; 'backhand edit' can",
        escape(path)
    ))
}
