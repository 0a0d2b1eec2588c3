//! Taking files and trees of the host.

use std::fs;
use std::path::Path;

use super::Draft;
use super::exclusions::ExcludedPaths;
use crate::directory::import::HostImporter;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::tree::{ImportOptions, MergePolicy, NodeId, NodeKind, TreeNode};

impl Draft<'_> {
    /// Merges `source` at `path`, or into it if it ends in `/` and `source` is no directory.
    pub fn take(&mut self, source: &Path, path: &[u8], policy: MergePolicy<'_>) -> Result<()> {
        let unreadable = |error| BackhandError::host("read", source, error);
        let metadata = fs::metadata(source).map_err(unreadable)?;
        if matches!(policy, MergePolicy::Sync) && !metadata.is_dir() {
            return Err(unreadable(std::io::ErrorKind::NotADirectory.into()));
        }
        let mut path = path.to_vec();
        if !metadata.is_dir() && path.ends_with(b"/") {
            path.extend(source.file_name().unwrap_or_default().as_encoded_bytes());
        }
        let exclusions = std::mem::take(&mut self.exclusions);
        let mut aside = Vec::new();
        let merged = self.merge_new(&path, metadata.is_dir(), policy, |draft, place| {
            if metadata.is_dir() || metadata.is_file() {
                let excluded = ExcludedPaths { exclusions: &exclusions, place, typed: &path };
                if matches!(policy, MergePolicy::Sync) {
                    aside = excluded.set_aside(&mut draft.tree);
                }
                let options: ImportOptions<'_> = draft.import_options();
                let options = options.filter(|entry| !excluded.contains(entry.path_bytes()));
                return draft.stage(source, place, options);
            }
            // A pipe or a device stands for what can be read from it.
            let content = draft.tree.content_at(source)?;
            draft.tree.add(TreeNode::new(draft.new_header(0o644), NodeKind::File(content)))
        });
        self.exclusions = exclusions;
        aside
            .into_iter()
            .try_for_each(|(parent, name, node)| self.tree.link(parent, &name, node))?;
        merged
    }

    /// Puts `source` at `path` only if that is a regular file.
    pub fn replace(&mut self, source: &Path, path: &[u8]) -> Result<()> {
        let fault = match self.tree.find(path, false).map(|node| &self.tree[node].kind) {
            Ok(NodeKind::File(_)) => return self.take(source, path, MergePolicy::Put),
            Ok(NodeKind::Symlink(target)) => BackhandError::invalid(format!(
                "it is a symbolic link to {}, and only a file can be given new content",
                escape(target)
            )),
            Ok(_) => BackhandError::NotAFile,
            Err(error) => error,
        };
        Err(fault.for_entry(path))
    }

    /// Options that give what is imported the defaults of new entries.
    pub fn import_options(&self) -> ImportOptions<'static> {
        let defaults = &self.new_entries;
        let options =
            ImportOptions::new().xattrs(defaults.takes_host_xattrs).adjust(|_, _, xattrs| {
                // The host's label says nothing about the policy of the image.
                xattrs.retain(|xattr| xattr.name != b"security.selinux");
                Ok(())
            });
        let options = defaults.owner.into_iter().fold(options, |it, (uid, gid)| it.owner(uid, gid));
        let options = defaults.time.into_iter().fold(options, ImportOptions::mtime);
        defaults.latest_time.into_iter().fold(options, ImportOptions::latest_mtime)
    }

    /// Reads `source` into nodes that have no name in the image yet. Warnings speak of it as `path`.
    pub fn stage(
        &mut self,
        source: &Path,
        path: &[u8],
        options: ImportOptions<'_>,
    ) -> Result<NodeId> {
        let source =
            fs::canonicalize(source).map_err(|it| BackhandError::host("read", source, it))?;
        let (node, report) = HostImporter::stage(
            &mut self.tree,
            &self.settings.parallelism,
            &source,
            path,
            &options,
        )?;
        self.warnings.extend(report.warnings().iter().map(ToString::to_string));
        Ok(node)
    }
}
