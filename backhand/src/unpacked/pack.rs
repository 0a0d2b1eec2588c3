//! From the directory to an edit of the original.
//!
//! The tree on disk is read into nodes of their own, the manifest is laid over those, and the
//! result is merged into the original as any other tree would be.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::PermissionsExt;

use super::manifest::Record;
use super::parse::at_line;
use super::unpack::is_on_disk;
use super::words::quoted;
use super::{MANIFEST, ORIGINAL, ORIGINAL_MODE, Unpacked, host_mode};
use crate::edit::merge::Policy;
use crate::edit::{Attributes, Editor, compare};
use crate::error::{BackhandError, Result};
use crate::model::{FileType, name};
use crate::tree::{Name, NodeId, NodeKind, Tree, TreeNode};

/// The tree on disk, on its way to being what the manifest says.
struct Overlay<'o, 'a> {
    unpacked: &'o Unpacked,
    editor: &'o mut Editor<'a>,
    root: NodeId,
    /// The type of each listed entry of the original, by the line, and the mode that it got on disk.
    unpacked_as: HashMap<usize, (FileType, u16)>,
    /// The bits that a copy of the directory has lost.
    umask: u16,
    /// What the nodes that have taken a line's attributes had on disk.
    on_disk: HashMap<NodeId, Attributes>,
}

impl Unpacked {
    /// Makes `editor`, which should start from the [`original`](Self::original), equal to the
    /// tree and the manifest as they are now. New entries follow the editor's settings.
    pub fn apply(&self, editor: &mut Editor<'_>) -> Result<()> {
        self.apply_settings(editor)?;
        let options = editor.import_options().xattrs(false);
        let root = editor.stage(&self.tree(), b"/", options)?;
        let (unpacked_as, on_disk) = (self.unpacked_as()?, HashMap::new());
        let umask = self.umask_of_copy();
        let mut overlay = Overlay { unpacked: self, editor, root, unpacked_as, umask, on_disk };
        overlay.lay()?;
        let times = overlay.on_disk.iter().map(|(node, it)| (*node, it.header.mtime)).collect();
        editor.merge(root, b"/", Policy::Exact(&times))
    }

    fn apply_settings(&self, editor: &mut Editor<'_>) -> Result<()> {
        let (settings, original) = (&self.manifest.settings, &self.original);
        if settings.kind != settings.original.1 && editor.writer.settings.kind.is_none() {
            editor.writer.set_kind(settings.kind.clone());
        }
        if settings.compressor != original.compressor() {
            editor.set_compressor(settings.compressor)?;
        }
        if settings.block_size != original.block_size() {
            editor.writer.set_block_size(settings.block_size);
        }
        editor.writer.set_time(settings.time);
        Ok(())
    }

    fn unpacked_as(&self) -> Result<HashMap<usize, (FileType, u16)>> {
        let mut found = HashMap::new();
        for entry in self.original.walk() {
            let entry = entry?;
            if let Some(record) = self.manifest.find(entry.path_bytes()) {
                found.insert(record.line, (entry.file_type(), host_mode(entry.metadata())));
            }
        }
        Ok(found)
    }

    /// Whoever can no longer read the original has lost all rights to a umask, as in `cp -r`.
    fn umask_of_copy(&self) -> u16 {
        let found = self.directory.join(ORIGINAL).metadata();
        let lost = ORIGINAL_MODE & !found.map_or(ORIGINAL_MODE, |it| it.permissions().mode());
        [0o070, 0o007].into_iter().filter(|class| lost as u16 & class != 0).sum()
    }

    fn refuse(&self, record: &Record, fault: &str) -> BackhandError {
        at_line(record.line, format_args!("{} {fault}", quoted(&record.path)))
            .for_path(self.directory.join(MANIFEST))
    }
}

/// The directory that `path` lies in, and its last name. No link is followed.
fn place<'p>(tree: &Tree<'_>, root: NodeId, path: &'p [u8]) -> Option<(NodeId, &'p [u8])> {
    let mut names = name::components(path);
    let last = names.next_back()?;
    let parent = names.try_fold(root, |directory, name| tree.get(directory, name))?;
    tree[parent].entries().map(|_| (parent, last))
}

impl Overlay<'_, '_> {
    fn find(&self, path: &[u8]) -> Option<NodeId> {
        let tree = &self.editor.writer.tree;
        name::components(path).try_fold(self.root, |directory, name| tree.get(directory, name))
    }

    fn lay(&mut self) -> Result<()> {
        let manifest = &self.unpacked.manifest;
        // The names that are there of each inode that has several, by the line of the first.
        let mut groups: HashMap<usize, Vec<&Record>> = HashMap::new();
        let linked: HashSet<_> =
            manifest.entries.iter().filter_map(|it| it.link.as_ref()).collect();
        for record in &manifest.entries {
            let inode = manifest.inode(&record.path).unwrap_or(record);
            if self.lay_record(record, inode)? && linked.contains(&inode.path) {
                groups.entry(inode.line).or_default().push(record);
            }
        }
        self.relink(groups.into_values())
    }

    /// Returns whether the entry is there.
    fn lay_record(&mut self, record: &Record, inode: &Record) -> Result<bool> {
        let was = self.unpacked_as.get(&record.line).copied();
        let node = match self.find(&record.path) {
            Some(node) if self.editor.writer.tree[node].kind.file_type() == inode.file_type => node,
            Some(_) if was.is_some_and(|(file_type, _)| file_type == inode.file_type) => {
                return Ok(false);
            }
            Some(_) => return Err(self.unpacked.refuse(record, "has another type in the tree")),
            None if was.is_some() && is_on_disk(inode.file_type) => return Ok(false),
            None => match self.create(record, inode)? {
                Some(node) => node,
                // Its directory has been removed.
                None if was.is_some() => return Ok(false),
                None => return Err(self.unpacked.refuse(record, "has no directory in the tree")),
            },
        };
        let tree = &mut self.editor.writer.tree;
        let is_taken = self.on_disk.contains_key(&node);
        let on_disk = *self.on_disk.entry(node).or_insert(Attributes::of(&tree[node]));
        let xattrs = tree.xattr_sets.intern(inode.xattrs.clone());
        let mut wanted = Attributes { header: inode.header, xattrs };
        let has_mode = matches!(inode.file_type, FileType::Dir | FileType::File);
        let mode = on_disk.header.permissions;
        let was_chmodded = was.is_some_and(|(file_type, was)| {
            file_type == inode.file_type && mode != was && mode != was & !self.umask
        });
        if self.unpacked.reads_modes && has_mode && was_chmodded {
            wanted.header.permissions = mode;
        }
        if !is_taken {
            wanted.apply(&mut tree[node]);
        } else if Attributes::of(&tree[node]) != wanted {
            // A link on disk must not cost an entry the attributes on its own line.
            let mut copy = tree[node].clone();
            wanted.apply(&mut copy);
            let copy = tree.add(copy)?;
            self.on_disk.insert(copy, on_disk);
            self.put(&record.path, copy)?;
        }
        Ok(true)
    }

    /// Makes what a line asks for and the tree lacks, unless it has no directory to be in.
    fn create(&mut self, record: &Record, inode: &Record) -> Result<Option<NodeId>> {
        let kind = match (inode.file_type, inode.device) {
            (FileType::CharDevice, Some(device)) => NodeKind::CharDevice(device),
            (FileType::BlockDevice, Some(device)) => NodeKind::BlockDevice(device),
            (FileType::Fifo, _) => NodeKind::Fifo,
            (FileType::Socket, _) => NodeKind::Socket,
            (FileType::Dir, _) => NodeKind::empty_dir(),
            _ => {
                let tree = &self.editor.writer.tree;
                let first = record.link.as_ref().and_then(|first| self.find(first));
                let first = first.filter(|it| tree[*it].kind.file_type() == inode.file_type);
                let missing = || self.unpacked.refuse(record, "is not in the tree");
                return self.put(&record.path, first.ok_or_else(missing)?);
            }
        };
        let node = self.editor.writer.tree.add(TreeNode::new(inode.header, kind))?;
        self.put(&record.path, node)
    }

    fn put(&mut self, path: &[u8], node: NodeId) -> Result<Option<NodeId>> {
        let tree = &mut self.editor.writer.tree;
        let Some((parent, name)) = place(tree, self.root, path) else { return Ok(None) };
        tree.entries_mut(parent)?.insert(Name::checked(name)?, node);
        Ok(Some(node))
    }

    /// Joins the names of an inode again where a copy of the tree has parted them, as long as they
    /// are still the same.
    fn relink<'r>(&mut self, groups: impl Iterator<Item = Vec<&'r Record>>) -> Result<()> {
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by_key(|names| names[0].line);
        let (mut paths, mut pairs) = (Vec::new(), Vec::new());
        for names in &groups {
            for record in &names[1..] {
                let pair = self.find(&names[0].path).zip(self.find(&record.path));
                let attributes = |node| Attributes::of(&self.editor.writer.tree[node]);
                if let Some(pair) = pair.filter(|(a, b)| a != b && attributes(*a) == attributes(*b))
                {
                    paths.push(&record.path);
                    pairs.push(pair);
                }
            }
        }
        let writer = &self.editor.writer;
        let equal = compare::are_equal(&writer.tree, &writer.settings.parallelism, &pairs)?;
        for ((path, (first, _)), is_equal) in paths.into_iter().zip(pairs).zip(equal) {
            if is_equal {
                self.put(path, first)?;
            }
        }
        Ok(())
    }
}
