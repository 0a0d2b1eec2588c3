//! Merging a listed archive into an image.
//!
//! The members are first staged: put into a detached tree, each at the path that it will have, with
//! the links on the way followed. Parents go first, so the order in the archive does not matter.
//! Then whiteouts remove what they hide, and the merger does the rest.

use std::collections::BTreeMap;

use super::listing::{ListedInode, ListedMember, Listing};
use super::union::{HiddenNames, Union, UnionNode};
use super::whiteouts::{MemberMeaning, refuse_whole_image};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::name::{self, Namespace};
use crate::model::{FileType, NodeHeader};
use crate::parallel::Parallelism;
use crate::tree::{
    ArchiveNodes, Attributes, ChangeKind, MergePolicy, Merger, Name, NodeId, NodeKind, Tree,
    TreeNode,
};

/// Four times Linux's `PATH_MAX`. The merger keeps the path of each directory, which for one member
/// with a name of megabytes would take all memory.
const MAX_DIRECTORY_PATH_LEN: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ArchiveRole {
    /// Files to add, whatever their names are.
    Files,
    /// An OCI layer.
    Layer,
}

struct Stage<'s, 'a> {
    tree: &'s mut Tree<'a>,
    role: ArchiveRole,
    /// What stands for the root of the image.
    root: NodeId,
    /// The archive's own root, as a path without links.
    destination: Vec<u8>,
    implied_header: NodeHeader,
    nodes: ArchiveNodes,
    hidden: HiddenNames,
    /// For each staged name, the position of its member in the archive.
    positions: BTreeMap<(NodeId, Name), usize>,
}

/// Directories that the archive needs but does not list get `implied_header`.
pub(crate) fn merge(
    tree: &mut Tree<'_>,
    parallelism: &Parallelism,
    listing: &Listing,
    role: ArchiveRole,
    implied_header: NodeHeader,
) -> Result<()> {
    if role == ArchiveRole::Layer {
        refuse_whole_image(&listing.members)?;
    }
    let root = tree.add(TreeNode::new(implied_header, NodeKind::empty_dir()))?;
    let mut stage = Stage {
        tree,
        role,
        root,
        destination: b"/".to_vec(),
        implied_header,
        nodes: ArchiveNodes { implied: [root].into(), ..ArchiveNodes::default() },
        hidden: HiddenNames::new(),
        positions: BTreeMap::new(),
    };
    stage.set_destination(&listing.base).map_err(|error| error.for_entry(&listing.base))?;
    stage.add_all(listing)?;
    stage.remove_hidden()?;
    let policy = match role {
        ArchiveRole::Files => MergePolicy::Tar(&stage.nodes),
        ArchiveRole::Layer => MergePolicy::Layer(&stage.nodes),
    };
    Merger::new(stage.tree, policy, parallelism).merge(root, b"/")
}

impl<'a> Stage<'_, 'a> {
    fn union(&self) -> Union<'_, 'a> {
        Union {
            tree: self.tree,
            staged_root: self.root,
            hidden: &self.hidden,
            is_for_whiteouts: false,
            has_met_staged_link: false.into(),
        }
    }

    fn set_destination(&mut self, base: &[u8]) -> Result<()> {
        self.destination = self.directory(base)?.0;
        Ok(())
    }

    fn add_all(&mut self, listing: &Listing) -> Result<()> {
        let mut steps = Vec::with_capacity(listing.members.len());
        for member in &listing.members {
            let meaning = match self.role {
                ArchiveRole::Files => Ok(MemberMeaning::Entry),
                ArchiveRole::Layer => MemberMeaning::in_layer(&member.path),
            };
            steps.push((member, meaning.map_err(|error| error.for_entry(&member.path))?));
        }
        steps.sort_by_cached_key(|(member, meaning)| match (meaning, &member.inode) {
            // These wait for all that they could be links to.
            (MemberMeaning::Entry, ListedInode::SameAs(_)) => (usize::MAX, true),
            _ => (name::components(&member.path).count(), *meaning == MemberMeaning::Entry),
        });
        for (member, meaning) in steps {
            self.tree.cancellation.check()?;
            let in_member = |error: BackhandError| error.for_entry(&member.path);
            match meaning {
                MemberMeaning::Entry if member.path == listing.base => {
                    self.add_top(member).map_err(in_member)?
                }
                MemberMeaning::Entry => self.add(member).map_err(in_member)?,
                MemberMeaning::Whiteout(name) => self.hide(&member.path, Some(name)),
                MemberMeaning::Opaque => self.hide(&member.path, None),
                MemberMeaning::Nothing => {}
            }
        }
        Ok(())
    }

    /// The member `./`.
    fn add_top(&mut self, member: &ListedMember) -> Result<()> {
        let node = self.inode_of(member)?;
        if !self.tree[node].is_dir() {
            return Err(BackhandError::invalid("the top of the archive is no directory"));
        }
        // It is often a temporary directory, whose mode and owner are not meant for the image.
        if self.role == ArchiveRole::Layer || self.tree.find(&self.destination, false).is_err() {
            let (_, top) = self.directory(&member.path)?;
            self.describe(top, node);
        }
        Ok(())
    }

    fn add(&mut self, member: &ListedMember) -> Result<()> {
        let node = self.inode_of(member)?;
        let is_dir = self.tree[node].is_dir();
        if is_dir && self.role == ArchiveRole::Files {
            // `lib/` goes where the image's `lib -> usr/lib` leads, and leaves that as it is.
            let (_, UnionNode { staged, old }) = self.locate(&member.path, false)?;
            let is_link = |old: NodeId| self.tree[old].kind.file_type() == FileType::Symlink;
            if staged.is_none() && old.is_some_and(is_link) {
                return self.directory(&member.path).map(drop);
            }
        }
        let (parent_path, name) = name::split_last(&member.path).unwrap_or_default();
        let (_, parent) = self.directory(parent_path)?;
        let name = Name::checked(name)?;
        let latest = self.positions.entry((parent, name.clone())).or_default();
        if *latest > member.position {
            return Ok(());
        }
        *latest = member.position;
        let present = self.tree.get(parent, &name);
        match present.zip(present.and_then(|it| self.tree[it].entries())) {
            Some((present, _)) if is_dir => self.describe(present, node),
            Some((_, entries)) if !entries.is_empty() => {
                return Err(BackhandError::invalid("the archive has a directory here too"));
            }
            _ => self.tree.entries_mut(parent)?.insert(&name, node),
        }
        Ok(())
    }

    /// Gives a staged directory the attributes of `member`.
    fn describe(&mut self, directory: NodeId, member: NodeId) {
        Attributes::of(&self.tree[member]).apply(&mut self.tree[directory]);
        self.nodes.implied.remove(&directory);
    }

    fn inode_of(&mut self, member: &ListedMember) -> Result<NodeId> {
        let target = match &member.inode {
            ListedInode::Known(node) => return Ok(*node),
            ListedInode::SameAs(target) => target,
        };
        let (parent, name) = name::split_last(target).unwrap_or((target, b""));
        let (_, parent) = self.locate(parent, true)?;
        let UnionNode { staged, old } = self.union().child(&parent, name)?;
        // A whiteout and a hard link together are a rename, so a hidden file counts too.
        let node = staged.or(old).or_else(|| self.tree.find(target, false).ok());
        let node = node.filter(|it| !self.tree[*it].is_dir()).ok_or_else(|| {
            BackhandError::invalid(format!(
                "a hard link to {}, which is no file of the archive or the image",
                escape(target)
            ))
        })?;
        if staged.is_none() {
            self.nodes.linked.insert(node);
        }
        Ok(node)
    }

    /// The image's links may lead anywhere in it, but the archive's own must stay in the destination.
    fn locate(&self, path: &[u8], follow_last: bool) -> Result<(Vec<u8>, UnionNode)> {
        let union = self.union();
        let (place, node) = union.locate(path, follow_last)?;
        let is_inside = || {
            let mut names = name::components(&place);
            name::components(&self.destination).all(|it| names.next() == Some(it))
        };
        if union.has_met_staged_link.get() && !is_inside() {
            return Err(BackhandError::invalid(format!(
                "a symbolic link of the archive leads out of {}, to {}",
                escape(&self.destination),
                escape(&place)
            )));
        }
        Ok((place, node))
    }

    /// Stages the directory that `path` leads to and those above it, unless they are staged.
    fn directory(&mut self, path: &[u8]) -> Result<(Vec<u8>, NodeId)> {
        let (place, _) = self.locate(path, true)?;
        if place.len() > MAX_DIRECTORY_PATH_LEN {
            return Err(BackhandError::Unsupported(
                "a directory's path is over 16 KiB long".into(),
            ));
        }
        let mut directory = self.root;
        for name in name::components(&place) {
            directory = match self.tree.get(directory, name) {
                Some(child) => child,
                None => {
                    let node = TreeNode::new(self.implied_header, NodeKind::empty_dir());
                    let made = self.tree.create(directory, name, node)?;
                    self.nodes.implied.insert(made);
                    made
                }
            };
        }
        Ok((place, directory))
    }

    /// Hides a name of the image in the directory of the member `marker`, or with `None` all of them.
    fn hide(&mut self, marker: &[u8], only: Option<&[u8]>) {
        let (parent, _) = name::split_last(marker).unwrap_or_default();
        let union = Union { is_for_whiteouts: true, ..self.union() };
        // A path that leads nowhere has nothing to hide.
        if let Ok((path, UnionNode { old: Some(directory), .. })) = union.locate(parent, true) {
            self.hide_in(directory, &path, only);
        }
    }

    fn hide_in(&mut self, directory: NodeId, path: &[u8], only: Option<&[u8]>) {
        let Some(entries) = self.tree[directory].entries() else { return };
        let names: Vec<_> = match only {
            Some(name) => Vec::from_iter(entries.contains(name).then(|| Name::new(name))),
            None => entries.names().collect(),
        };
        for name in names {
            let mut path = path.to_vec();
            name::push(&mut path, &name);
            self.hidden.insert((directory, name), path);
        }
    }

    /// A hidden name that the layer has again is left to the merger, which keeps equal content stored.
    fn remove_hidden(&mut self) -> Result<()> {
        let mut removed = BTreeMap::new();
        while let Some(((parent, name), path)) = self.hidden.pop_first() {
            let staged =
                name::components(&path).try_fold(self.root, |it, name| self.tree.get(it, name));
            match staged.zip(self.tree.get(parent, &name)) {
                Some((staged, old)) if self.tree[staged].is_dir() => {
                    self.nodes.implied.remove(&staged);
                    self.hide_in(old, &path, None);
                }
                Some(_) => {}
                None => drop(removed.insert(path, (parent, name))),
            }
        }
        // In path order, so what lies in a removed directory is not listed again.
        for (path, (parent, name)) in removed {
            if self.tree.find(&path, false).is_ok() {
                let node = self.tree.unlink(parent, &name)?;
                self.tree.record_subtree(ChangeKind::Removed, &path, node);
            }
        }
        Ok(())
    }
}
