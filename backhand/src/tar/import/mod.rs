//! A tar archive, read once from start to end.

mod listing;
mod member;
mod reader;
mod staging;
mod union;
mod whiteouts;

use std::collections::HashMap;
use std::io::Read;

use crate::error::{BackhandError, Result};
use crate::model::name::{self, Namespace};
use crate::model::{FileType, NodeHeader};
use crate::parallel::Parallelism;
use crate::tree::SourceAttributes;
use crate::tree::{ContentKeeper, Merger, TreeNode};
use crate::tree::{ImportEntry, ImportOptions, ImportReport, ImportWarning};
use crate::tree::{NodeId, NodeKind, Tree};
pub(crate) use listing::Listing;
use member::{Member, MemberBody, MemberKind, entry, no_link_target, path_below};
use reader::ArchiveReader;
pub(crate) use staging::{ArchiveRole, merge};

/// A member that the filter rejected, kept because a later one may be a hard link to it.
enum RejectedMember {
    Waiting(NodeKind, SourceAttributes),
    LinkedTo(NodeId),
}

/// Where a member goes: its directory, or `None` for the root, and its absolute path.
#[derive(Clone, Copy)]
struct MemberPlace<'p> {
    parent: Option<NodeId>,
    path: &'p [u8],
}

struct TarImporter<'t, 'a, 'o, 'k> {
    merger: Merger<'t, 'a>,
    options: &'o ImportOptions<'o>,
    /// Without one, content goes to the tree's plain spool.
    keeper: Option<&'t mut ContentKeeper<'k>>,
    /// The directory that the archive's root becomes.
    base: Vec<u8>,
    /// The previous member's directory, and its node unless it was rejected.
    last_parent: Option<(Vec<u8>, Option<NodeId>)>,
    rejected: HashMap<Vec<u8>, RejectedMember>,
    /// The answers for user names and for group names.
    ids: [HashMap<Vec<u8>, Option<u32>>; 2],
    report: ImportReport,
}

pub(crate) fn import(
    tree: &mut Tree<'_>,
    input: &mut dyn Read,
    base: &[u8],
    options: &ImportOptions<'_>,
    keeper: Option<&mut ContentKeeper<'_>>,
) -> Result<ImportReport> {
    let mut reader = ArchiveReader::new(input, options.ignore_zeros);
    let _span = tracing::debug_span!("import_tar").entered();
    // No policy of an import compares content, so no thread is wanted.
    let one_thread = Parallelism::threads(1);
    let mut importer = TarImporter {
        merger: Merger::new(tree, options.merge_policy(), &one_thread),
        options,
        keeper,
        base: name::absolute(base),
        last_parent: None,
        rejected: HashMap::new(),
        ids: Default::default(),
        report: ImportReport::default(),
    };
    while let Some(mut member) = reader.next_member()? {
        importer.merger.tree.cancellation.check()?;
        let name = std::mem::take(&mut member.path);
        importer.add(&name, member, &mut reader).map_err(|error| error.for_entry(&name))?;
    }
    if reader.drain()? {
        importer.report.warnings.push(ImportWarning::TrailingData);
    }
    Ok(importer.report)
}

impl TarImporter<'_, '_, '_, '_> {
    fn add(&mut self, name: &[u8], member: Member, data: &mut dyn Read) -> Result<()> {
        let path = path_below(&self.base, name)?;
        let is_file = matches!(member.kind, MemberKind::File { .. });
        let file_slot =
            is_file.then(|| self.slot(&entry(&path, Some(FileType::File)))).transpose()?;
        let body = member.kind.read(data, |stream| match &mut self.keeper {
            Some(keep) => keep(file_slot.flatten().map(|slot| slot.path), stream),
            None => self.merger.tree.content_from_sparse(stream),
        });
        let kind = match body? {
            MemberBody::HardLink(target) => return self.add_link(&path, &target),
            MemberBody::Inode(kind) => kind,
        };
        let found = SourceAttributes {
            mode: member.mode,
            uid: self.id_of(0, member.user).unwrap_or(member.uid),
            gid: self.id_of(1, member.group).unwrap_or(member.gid),
            mtime: member.mtime,
            xattrs: member.xattrs,
        };
        let entry = entry(&path, Some(kind.file_type()));
        match file_slot.map_or_else(|| self.slot(&entry), Ok)? {
            Some(slot) => drop(self.place(slot, &entry, kind, found)?),
            None if kind.file_type() == FileType::Dir => {}
            None => drop(self.rejected.insert(path, RejectedMember::Waiting(kind, found))),
        }
        Ok(())
    }

    fn add_link(&mut self, path: &[u8], target: &[u8]) -> Result<()> {
        let Some(slot) = self.slot(&entry(path, None))? else { return Ok(()) };
        let target_path = path_below(&self.base, target)?;
        let (mut node, was_rejected) = match self.rejected.remove(&target_path) {
            Some(RejectedMember::LinkedTo(node)) => (Some(node), true),
            Some(RejectedMember::Waiting(kind, found)) => {
                let node = self.place(slot, &entry(path, Some(kind.file_type())), kind, found)?;
                (Some(node), true)
            }
            None => (self.merger.tree.find(&target_path, false).ok(), false),
        };
        let node = node.take_if(|node| !self.merger.tree.is_directory(node));
        let node = node.ok_or_else(|| no_link_target(target))?;
        if was_rejected {
            self.rejected.insert(target_path, RejectedMember::LinkedTo(node));
        }
        let tree = &mut *self.merger.tree;
        let node = if self.options.no_hard_links { tree.add(tree[node].clone())? } else { node };
        self.merger.link(slot.parent, node, slot.path)
    }

    /// `table` is 0 for users and 1 for groups.
    fn id_of(&mut self, table: usize, name: Vec<u8>) -> Option<u64> {
        let lookup = &self.options.owner_names.as_ref().filter(|_| !name.is_empty())?[table];
        let id =
            self.ids[table].entry(name).or_insert_with_key(|it| lookup(str::from_utf8(it).ok()?));
        id.map(u64::from)
    }

    fn place(
        &mut self,
        slot: MemberPlace<'_>,
        entry: &ImportEntry<'_>,
        kind: NodeKind,
        found: SourceAttributes,
    ) -> Result<NodeId> {
        let (header, xattrs) = self.options.settle(entry, found, &mut self.report.warnings)?;
        let tree = &mut *self.merger.tree;
        let xattrs = tree.xattr_sets.intern(xattrs);
        let node = tree.add(TreeNode { xattrs, ..TreeNode::new(header, kind) })?;
        self.merger.merge_into(slot.parent, node, slot.path)?;
        // An old node may have taken the new one's content.
        let name = name::components(slot.path).next_back().unwrap_or_default();
        Ok(slot
            .parent
            .and_then(|parent| self.merger.tree.get(parent, name))
            .unwrap_or(NodeId::ROOT))
    }

    /// Where `entry` goes, unless it or a directory above it is rejected.
    fn slot<'p>(&mut self, entry: &ImportEntry<'p>) -> Result<Option<MemberPlace<'p>>> {
        let path = entry.path;
        if !self.options.keeps(entry) {
            return Ok(None);
        } else if path == b"/" {
            return Ok(Some(MemberPlace { parent: None, path }));
        }
        let parent_path = &path[..memchr::memrchr(b'/', path).unwrap_or_default()];
        let parent = match &self.last_parent {
            Some((last, node)) if last == parent_path => *node,
            _ => {
                let node = self.directory(parent_path)?;
                self.last_parent = Some((parent_path.to_vec(), node));
                node
            }
        };
        Ok(parent.map(|parent| MemberPlace { parent: Some(parent), path }))
    }

    /// Finds a directory, making those that are missing on the way.
    fn directory(&mut self, path: &[u8]) -> Result<Option<NodeId>> {
        let mut directory = NodeId::ROOT;
        let mut end = 0;
        for name in name::components(path) {
            end += 1 + name.len();
            let entry =
                ImportEntry { is_implied: true, ..entry(&path[..end], Some(FileType::Dir)) };
            if end > self.base.len() && !self.options.keeps(&entry) {
                return Ok(None);
            }
            let tree = &*self.merger.tree;
            directory = match tree.get(directory, name) {
                Some(child) if tree.is_directory(&child) => child,
                Some(_) => (tree.find(entry.path, true).ok())
                    .filter(|found| tree.is_directory(found))
                    .ok_or_else(|| BackhandError::NotADirectory.for_path(entry.path()))?,
                None => {
                    let slot = MemberPlace { parent: Some(directory), path: entry.path };
                    self.place(slot, &entry, NodeKind::empty_dir(), self.implied())?
                }
            };
        }
        Ok(Some(directory))
    }

    fn implied(&self) -> SourceAttributes {
        let NodeHeader { permissions: mode, uid, gid, mtime } =
            self.options.implied.unwrap_or(NodeHeader::new(0o755, 0, 0, 0));
        SourceAttributes {
            mode,
            uid: uid.into(),
            gid: gid.into(),
            mtime: mtime.into(),
            xattrs: Vec::new(),
        }
    }
}
