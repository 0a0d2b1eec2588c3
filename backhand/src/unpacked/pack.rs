//! From the directory to an edit of the original.
//!
//! The tree on disk is read into nodes of their own, the manifest is laid over those, and the
//! result is merged into the original as any other tree would be.

use std::collections::{HashMap, HashSet};

use super::directory::Unpacked;
use super::layout::{host_mode, is_on_disk};
use super::manifest::ManifestEntry;
use super::originals::{OriginalEntries, OriginalEntry};
use super::portable::{orphan_warning, place};
use super::verdicts::Verdicts;
use super::words::quoted;

use crate::draft::Draft;
use crate::error::Result;
use crate::facade::Editor;
use crate::model::{FileType, Metadata, NodeHeader, Xattr, name};
use crate::tree::{Attributes, MergePolicy, Name, NodeId, NodeKind, Tree, TreeNode, are_equal};

/// Lays the lines of the manifest over the nodes that were read from the tree on disk.
struct ManifestOverlay<'o, 'a> {
    unpacked: &'o Unpacked,
    draft: &'o mut Draft<'a>,
    root: NodeId,
    originals: &'o OriginalEntries,
    verdicts: Verdicts<'o>,
    /// How many empty directories a copy had dropped, and the manifest has brought back.
    restored: u64,
    /// For each node that has been given a line's attributes, those that it had on disk.
    on_disk: HashMap<NodeId, Attributes>,
}

impl Unpacked {
    /// Makes `editor`, which should start from the [`original`](Self::original), equal to the
    /// tree and the manifest as they are now. New entries follow the editor's settings.
    ///
    /// # Errors
    ///
    /// If a line of the manifest does not suit the tree, or modes differ and nothing shows whether a
    /// `chmod` or a copy has changed them; see [`ignore_modes`](Self::ignore_modes).
    pub fn apply(&self, editor: &mut Editor<'_>) -> Result<()> {
        editor.listed(|draft| self.apply_to(draft, |_, _| Ok(())))
    }

    /// `prune` may remove entries below the root that it is given, before their content is read.
    pub(super) fn apply_to(
        &self,
        draft: &mut Draft<'_>,
        prune: impl FnOnce(&mut Tree<'_>, NodeId) -> Result<()>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("apply_unpacked").entered();
        self.apply_settings(draft)?;
        let originals = self.originals()?;
        let verdicts = Verdicts::new(self, &originals);
        let root = if verdicts.is_tree_dropped() {
            let header = NodeHeader::new(host_mode(&self.original.root()?), 0, 0, 0);
            draft.tree.add(TreeNode::new(header, NodeKind::empty_dir()))?
        } else {
            let options = draft.import_options().xattrs(false);
            draft.stage(&self.tree(), b"/", options)?
        };
        self.restore_names(&mut draft.tree, root)?;
        self.require_links(&draft.tree, root)?;
        let mut overlay = ManifestOverlay {
            unpacked: self,
            draft,
            root,
            originals: &originals,
            verdicts,
            restored: 0,
            on_disk: HashMap::new(),
        };
        overlay.lay()?;
        let times = overlay.on_disk.iter().map(|(node, it)| (*node, it.header.mtime)).collect();
        prune(&mut draft.tree, root)?;
        draft.merge(root, b"/", MergePolicy::Exact(&times))
    }

    fn apply_settings(&self, draft: &mut Draft<'_>) -> Result<()> {
        let settings = &self.manifest.settings;
        let original = &self.original;
        if settings.kind != settings.original.1 && draft.settings.kind.is_none() {
            draft.settings.kind = Some(settings.kind.clone());
        }
        if settings.compressor != original.compressor() {
            draft.switch_compressor(settings.compressor)?;
        }
        if settings.block_size != original.block_size() {
            draft.settings.block_size = Some(settings.block_size);
        }
        draft.settings.time = settings.time;
        Ok(())
    }
}

impl ManifestOverlay<'_, '_> {
    fn find(&self, path: &[u8]) -> Option<NodeId> {
        let tree = &self.draft.tree;
        name::components(path).try_fold(self.root, |directory, name| tree.get(directory, name))
    }

    fn lay(&mut self) -> Result<()> {
        let manifest = &self.unpacked.manifest;
        // The remaining names of each hard-linked inode, by the line of its first name.
        let mut groups: HashMap<usize, Vec<&ManifestEntry>> = HashMap::new();
        let linked: HashSet<_> =
            manifest.entries.iter().filter_map(|it| it.link.as_ref()).collect();
        let mut orphans = Vec::new();
        for record in &manifest.entries {
            let inode = manifest.inode(&record.path).unwrap_or(record);
            if !self.lay_record(record, inode)? {
                let is_orphan = (inode.target.is_some() || record.stored_name.is_some())
                    && place(&self.draft.tree, self.root, &record.path).is_none();
                orphans.extend(is_orphan.then_some(record));
            } else if linked.contains(&inode.path) {
                groups.entry(inode.line).or_default().push(record);
            }
        }
        self.verdicts.conclude()?;
        self.draft.warnings.extend(orphan_warning(&orphans));
        if self.restored > 0 {
            self.draft.warnings.push(format!(
                "the copy has dropped empty directories, so {} are taken from the manifest: to \
                 remove one, delete its line",
                self.restored
            ));
        }
        let tree = &mut self.draft.tree;
        let unlisted: Vec<_> =
            tree.walk(self.root, b"").filter(|node| !self.on_disk.contains_key(node)).collect();
        for node in unlisted {
            let TreeNode { header, kind, .. } = &mut tree[node];
            header.permissions = self.verdicts.copy.own_bits(kind.file_type(), header.permissions);
        }
        self.relink(groups.into_values())
    }

    /// Applies one line, and returns whether its entry is there. `inode` is the line with the
    /// attributes, which differs from `record` for a hard link.
    fn lay_record(&mut self, record: &ManifestEntry, inode: &ManifestEntry) -> Result<bool> {
        let was = self.originals.get(&record.line);
        let same_type = was.filter(|was| was.metadata.file_type() == inode.file_type);
        let found = self.find(&record.path);
        let is_dropped = found.is_none()
            && same_type.is_some_and(OriginalEntry::is_empty_directory)
            && place(&self.draft.tree, self.root, &record.path).is_some()
            && self.verdicts.is_dropped(record)?;
        let has_links = !self.unpacked.manifest.settings.is_portable;
        let was_on_disk = was.is_some_and(|was| is_on_disk(was.metadata.file_type(), has_links));
        let node = match found {
            Some(node) if self.draft.tree[node].kind.file_type() == inode.file_type => node,
            // The user has put something else in its place, and left the line as it was.
            Some(_) if same_type.is_some() => return Ok(false),
            Some(_) => return Err(self.unpacked.refuse(record, "has another type in the tree")),
            // The user has removed it.
            None if was_on_disk && inode.is_in_tree() && !is_dropped => {
                return Ok(false);
            }
            None => match self.create(record, inode)? {
                Some(node) => node,
                // Its directory has been removed.
                None if was.is_some() => return Ok(false),
                None => return Err(self.unpacked.refuse(record, "has no directory in the tree")),
            },
        };
        if let (Some(listed), NodeKind::Symlink(real)) =
            (&inode.target, &self.draft.tree[node].kind)
            && listed[..] != real[..]
        {
            return Err(self
                .unpacked
                .refuse(inode, "has another target= than the link in the tree"));
        }
        self.restored += u64::from(is_dropped);
        let xattrs = self.xattrs_for(inode)?;
        let tree = &mut self.draft.tree;
        let is_taken = self.on_disk.contains_key(&node);
        let on_disk = *self.on_disk.entry(node).or_insert(Attributes::of(&tree[node]));
        let mut wanted =
            Attributes { header: inode.header, xattrs: tree.xattr_sets.intern(xattrs) };
        let has_mode = matches!(inode.file_type, FileType::Dir | FileType::File) && found.is_some();
        if let Some(was) = same_type.filter(|_| self.unpacked.reads_modes && has_mode)
            && let Some(mode) = self.verdicts.chmod_of(
                &record.path,
                was.host_mode(),
                on_disk.header.permissions,
                self.draft,
            )?
        {
            wanted.header.permissions = mode;
        }
        let tree = &mut self.draft.tree;
        if !is_taken {
            wanted.apply(&mut tree[node]);
        } else if Attributes::of(&tree[node]) != wanted {
            // Two names are hard links on disk, but their lines differ: they become two inodes.
            let mut copy = tree[node].clone();
            wanted.apply(&mut copy);
            let copy = tree.add(copy)?;
            self.on_disk.insert(copy, on_disk);
            self.put(&record.path, copy)?;
        }
        Ok(true)
    }

    /// The xattrs on a line. What the original has stays as it is, however odd. Otherwise the later
    /// of two with one name counts, as it would for `setfattr`.
    fn xattrs_for(&self, inode: &ManifestEntry) -> Result<Vec<Xattr>> {
        let mut xattrs = inode.xattrs.clone();
        let mut names = HashSet::new();
        if xattrs.iter().all(|xattr| xattr.is_storable() && names.insert(&xattr.name)) {
            return Ok(xattrs);
        }
        let was = self.originals.get(&inode.line).map(|was| &was.metadata);
        let old =
            was.map(|it| self.unpacked.original.xattrs_of(it)).transpose()?.unwrap_or_default();
        if xattrs == old {
            return Ok(xattrs);
        }
        if let Some(odd) = xattrs.iter().find(|xattr| !xattr.is_storable() && !old.contains(xattr))
        {
            let fault = format!("cannot hold the xattr {}", quoted(&odd.name));
            return Err(self.unpacked.refuse(inode, &fault));
        }
        let mut later = HashSet::new();
        xattrs.reverse();
        xattrs.retain(|xattr| later.insert(xattr.name.clone()));
        xattrs.reverse();
        Ok(xattrs)
    }

    /// Makes what a line asks for and the tree lacks, unless it has no directory to be in.
    fn create(&mut self, record: &ManifestEntry, inode: &ManifestEntry) -> Result<Option<NodeId>> {
        let kind = match (inode.file_type, inode.device) {
            (FileType::Symlink, _) if let Some(target) = &inode.target => {
                // What the original has stays as it is, however odd.
                let was = self.originals.get(&inode.line).map(|was| &was.metadata);
                match was.and_then(Metadata::link_target_bytes) {
                    Some(old) if old == target => NodeKind::Symlink(Name::new(old).into()),
                    _ => NodeKind::symlink(target).map_err(|why| {
                        self.unpacked.refuse(inode, &format!("is no link: {why}"))
                    })?,
                }
            }
            (FileType::CharDevice, Some(device)) => NodeKind::CharDevice(device),
            (FileType::BlockDevice, Some(device)) => NodeKind::BlockDevice(device),
            (FileType::Fifo, _) => NodeKind::Fifo,
            (FileType::Socket, _) => NodeKind::Socket,
            (FileType::Dir, _) => NodeKind::empty_dir(),
            _ => {
                let tree = &self.draft.tree;
                let first = record.link.as_ref().and_then(|first| self.find(first));
                let first = first.filter(|it| tree[*it].kind.file_type() == inode.file_type);
                let missing = || self.unpacked.refuse(record, "is not in the tree");
                return self.put(&record.path, first.ok_or_else(missing)?);
            }
        };
        let node = self.draft.tree.add(TreeNode::new(inode.header, kind))?;
        self.put(&record.path, node)
    }

    fn put(&mut self, path: &[u8], node: NodeId) -> Result<Option<NodeId>> {
        let tree = &mut self.draft.tree;
        let Some((parent, name)) = place(tree, self.root, path) else { return Ok(None) };
        tree.entries_mut(parent)?.insert(&Name::checked(name)?, node);
        Ok(Some(node))
    }

    /// Restores the hard links that a copy of the tree has turned into separate files, as long as those
    /// still have the same content and attributes.
    fn relink<'r>(&mut self, groups: impl Iterator<Item = Vec<&'r ManifestEntry>>) -> Result<()> {
        let mut groups: Vec<_> = groups.collect();
        groups.sort_by_key(|names| names[0].line);
        let mut paths = Vec::new();
        let mut pairs = Vec::new();
        for names in &groups {
            for record in &names[1..] {
                let pair = self.find(&names[0].path).zip(self.find(&record.path));
                let attributes = |node| Attributes::of(&self.draft.tree[node]);
                if let Some(pair) = pair.filter(|(a, b)| a != b && attributes(*a) == attributes(*b))
                {
                    paths.push(&record.path);
                    pairs.push(pair);
                }
            }
        }
        let equal = are_equal(&self.draft.tree, &self.draft.settings.parallelism, &pairs)?;
        for ((path, (first, _)), is_equal) in paths.into_iter().zip(pairs).zip(equal) {
            if is_equal {
                self.put(path, first)?;
            }
        }
        Ok(())
    }
}
