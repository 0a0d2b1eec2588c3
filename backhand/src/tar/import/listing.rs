//! A whole archive, read into nodes that have no names yet. Nothing is placed before all is known,
//! since a late member can change where an early one goes.

use std::collections::HashMap;
use std::io::Read;

use super::member::{Member, MemberBody, entry, path_below};
use super::reader::ArchiveReader;
use crate::error::Result;
use crate::tree::{ImportOptions, ImportWarning, NodeId, SourceAttributes, Tree, TreeNode};

pub(super) struct ListedMember {
    /// Absolute, and with its links not yet followed.
    pub path: Vec<u8>,
    /// Its place in the archive.
    pub position: usize,
    pub inode: ListedInode,
}

#[derive(Clone)]
pub(super) enum ListedInode {
    Known(NodeId),
    /// That of this absolute path, which no member has as it is written.
    SameAs(Vec<u8>),
}

impl ListedInode {
    fn bind(&mut self, by_path: &HashMap<Vec<u8>, Self>) {
        if let Self::SameAs(target) = self
            && let Some(found) = by_path.get(target)
        {
            *self = found.clone();
        }
    }
}

pub(crate) struct Listing {
    /// The absolute path of the directory that the archive's root becomes.
    pub(super) base: Vec<u8>,
    pub(super) members: Vec<ListedMember>,
    pub warnings: Vec<ImportWarning>,
    /// Whether the archive lacks its closing blocks of zeros.
    pub stops_short: bool,
}

impl Listing {
    /// Of `options`, only those about attributes apply. Owners are taken by number.
    pub fn read(
        tree: &mut Tree<'_>,
        input: &mut dyn Read,
        base: Vec<u8>,
        options: &ImportOptions<'_>,
        may_stop_short: bool,
    ) -> Result<Self> {
        let _span = tracing::debug_span!("list_tar").entered();
        let mut reader = ArchiveReader::new(input, options.ignore_zeros);
        reader.may_stop_short = may_stop_short;
        let mut listing =
            Self { base, members: Vec::new(), warnings: Vec::new(), stops_short: false };
        let mut by_path = HashMap::new();
        while let Some(mut member) = reader.next_member()? {
            tree.cancellation.check()?;
            let name = std::mem::take(&mut member.path);
            let in_member = |error: crate::BackhandError| error.for_entry(&name);
            let path = path_below(&listing.base, &name).map_err(in_member)?;
            let mut inode =
                listing.inode(tree, &path, member, &mut reader, options).map_err(in_member)?;
            inode.bind(&by_path);
            // A directory has one name, so a hard link must not find it.
            match inode {
                ListedInode::Known(node) if tree[node].is_dir() => by_path.remove(&path),
                _ => by_path.insert(path.clone(), inode.clone()),
            };
            listing.members.push(ListedMember { path, position: listing.members.len(), inode });
        }
        // A hard link may also come before its file.
        listing.members.iter_mut().for_each(|member| member.inode.bind(&by_path));
        listing.stops_short = reader.has_stopped_short;
        if reader.drain()? {
            listing.warnings.push(ImportWarning::TrailingData);
        }
        Ok(listing)
    }

    fn inode(
        &mut self,
        tree: &mut Tree<'_>,
        path: &[u8],
        member: Member,
        data: &mut dyn Read,
        options: &ImportOptions<'_>,
    ) -> Result<ListedInode> {
        let Member { kind, mode, uid, gid, mtime, xattrs, .. } = member;
        let kind = match kind.read(data, |stream| tree.content_from_sparse(stream))? {
            MemberBody::HardLink(target) => {
                return path_below(&self.base, &target).map(ListedInode::SameAs);
            }
            MemberBody::Inode(kind) => kind,
        };
        let found = SourceAttributes { mode, uid, gid, mtime, xattrs };
        let (header, xattrs) =
            options.settle(&entry(path, Some(kind.file_type())), found, &mut self.warnings)?;
        let xattrs = tree.xattr_sets.intern(xattrs);
        tree.add(TreeNode { xattrs, ..TreeNode::new(header, kind) }).map(ListedInode::Known)
    }
}
