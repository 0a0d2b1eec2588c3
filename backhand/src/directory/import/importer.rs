//! Threads scan the host. The caller's thread alone makes nodes of what they find.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scan::{HostDirectory, ScannedBatch, ScannedFile, ScannedKind, Scanner, SortedNames};
use crate::error::{BackhandError, Result};
use crate::host::HostId;
use crate::host::names::host_path_of;
use crate::model::name;
use crate::parallel::{InOrder, Parallelism, Pool};
use crate::tree::{
    Content, HostFile, ImportOptions, ImportReport, LossKind, Losses, Merger, Name, NodeId,
    NodeKind, Tree, TreeNode,
};

/// Enough tasks in flight to keep each thread busy while a slow directory holds up the others.
const TASKS_PER_THREAD: usize = 16;

/// The caller alone scans so many entries of a source, which is quicker than starting threads.
const ENTRIES_WITHOUT_THREADS: usize = 128;

/// A directory to list or, with names, a later batch of one.
type ScanJob = (Arc<HostDirectory>, Option<(Arc<SortedNames>, Range<usize>)>);

pub(crate) struct HostImporter<'o> {
    options: &'o ImportOptions<'o>,
    losses: Option<&'o Losses>,
    /// The files with several names, by device and inode on the host.
    linked: HashMap<HostId, NodeId>,
    /// First in, first out, so that the order of the work is the same for any number of threads.
    waiting: VecDeque<ScanJob>,
    /// The entries so far of directories that have more batches to come. A map that is built at once
    /// is half the size of one that grows, and much quicker.
    unfinished: HashMap<NodeId, Vec<(Name, NodeId)>>,
    /// Shared by neighbouring sources, of which a list of paths can give a million.
    source_directory: Arc<PathBuf>,
    report: ImportReport,
}

impl<'o> HostImporter<'o> {
    /// Merges each source of the host into `tree` at its path.
    pub fn import(
        tree: &mut Tree<'_>,
        parallelism: &Parallelism,
        pairs: &mut dyn Iterator<Item = (PathBuf, Vec<u8>)>,
        options: &ImportOptions<'_>,
    ) -> Result<ImportReport> {
        let _span = tracing::debug_span!("import").entered();
        // Files are read later, when the working directory may be another. If its own path is closed
        // to us, relative paths have to do.
        let base = std::env::current_dir().ok().filter(|path| path.exists()).unwrap_or_default();
        let losses = tree.losses.clone();
        let mut importer = HostImporter::new(options, losses.as_deref());
        let mut merger = Merger::new(tree, options.merge_policy(), parallelism);
        parallelism.run(|pool| -> Result<()> {
            for (source, path) in pairs {
                let source = if source.as_os_str().is_empty() { source } else { base.join(source) };
                let path = name::absolute(&path);
                if let Some(node) = importer.read_source(merger.tree, pool, &source, &path)? {
                    merger.merge(node, &path).map_err(|error| error.for_entry(&path))?;
                }
            }
            Ok(())
        })?;
        Ok(importer.report)
    }

    /// Makes nodes without a name of `source`, whose place will be `path`.
    pub fn stage(
        tree: &mut Tree<'_>,
        parallelism: &Parallelism,
        source: &Path,
        path: &[u8],
        options: &ImportOptions<'_>,
    ) -> Result<(NodeId, ImportReport)> {
        let _span = tracing::debug_span!("import").entered();
        let losses = tree.losses.clone();
        let mut importer = HostImporter::new(options, losses.as_deref());
        let node = parallelism.run(|pool| importer.read_source(tree, pool, source, path))?;
        Ok((node.ok_or(BackhandError::NotFound)?, importer.report))
    }

    fn new(options: &'o ImportOptions<'o>, losses: Option<&'o Losses>) -> Self {
        Self {
            linked: HashMap::new(),
            waiting: VecDeque::new(),
            unfinished: HashMap::new(),
            source_directory: Arc::default(),
            report: ImportReport::default(),
            options,
            losses,
        }
    }

    /// `None` means that the source is left out.
    fn read_source(
        &mut self,
        tree: &mut Tree<'_>,
        pool: &Pool<'o>,
        source: &Path,
        path: &[u8],
    ) -> Result<Option<NodeId>> {
        tree.cancellation.check()?;
        // Without the root, there would be nothing to go on with.
        let losses = self.losses.filter(|_| path != b"/");
        let mut scanner = Scanner::new(self.options, losses);
        let scanned = match scanner.source(source, path) {
            Ok(Some(scanned)) => scanned,
            Ok(None) => return Ok(None),
            Err(error @ BackhandError::Host { .. }) => {
                return Losses::tolerate(losses, error, LossKind::LeftOut).map(|()| None);
            }
            Err(error) => return Err(error),
        };
        self.report.warnings.append(&mut scanner.warnings);
        let (directory, name) =
            source.parent().zip(source.file_name()).unwrap_or((Path::new(""), source.as_os_str()));
        if *self.source_directory != directory {
            self.source_directory = Arc::new(directory.to_owned());
        }
        let host_directory = Arc::clone(&self.source_directory);
        let node =
            self.add(tree, &host_directory, name.as_encoded_bytes(), scanned, || path.to_vec(), 0)?;

        let first_node = tree.arena_len();
        while tree.arena_len() - first_node < ENTRIES_WITHOUT_THREADS
            && let Some(job) = self.waiting.pop_front()
        {
            let (directory, batch) = scan(job, Scanner::new(self.options, self.losses))?;
            self.add_batch(tree, &directory, batch)?;
        }
        let mut running = InOrder::new(pool, pool.threads() * TASKS_PER_THREAD);
        while let Some((directory, batch)) = running.take_after_refill(|| {
            let scanner = Scanner::new(self.options, self.losses);
            Ok(self.waiting.pop_front().map(|job| move || scan(job, scanner)))
        })? {
            self.add_batch(tree, &directory, batch)?;
        }
        Ok(Some(node))
    }

    fn add_batch(
        &mut self,
        tree: &mut Tree<'_>,
        directory: &Arc<HostDirectory>,
        mut batch: ScannedBatch,
    ) -> Result<()> {
        tree.cancellation.check()?;
        self.report.warnings.append(&mut batch.warnings);
        if batch.range.start == 0 {
            let job = |range| (Arc::clone(directory), Some((Arc::clone(&batch.names), range)));
            self.waiting.extend(batch.names.batches().skip(1).map(job));
        }
        let known = self.unfinished.remove(&directory.node);
        let mut entries = known.unwrap_or_else(|| Vec::with_capacity(batch.names.len()));
        for (index, scanned) in batch.entries {
            let name = batch.names.get(index);
            let path = || {
                let mut path = directory.path.clone();
                name::push(&mut path, name);
                path
            };
            let checked = Name::checked(name).map_err(|error| error.for_entry(&path()))?;
            entries.push((
                checked,
                self.add(tree, &directory.host, name, scanned, path, directory.depth + 1)?,
            ));
        }
        if batch.range.end == batch.names.len() {
            *tree.entries_mut(directory.node)? = entries.into_iter().collect();
        } else {
            self.unfinished.insert(directory.node, entries);
        }
        Ok(())
    }

    fn add(
        &mut self,
        tree: &mut Tree<'_>,
        host_directory: &Arc<PathBuf>,
        host_name: &[u8],
        scanned: ScannedFile,
        path: impl FnOnce() -> Vec<u8>,
        depth: usize,
    ) -> Result<NodeId> {
        let may_be_linked = scanned.has_other_names
            && !self.options.no_hard_links
            && !matches!(scanned.what, ScannedKind::Directory { .. });
        let linked_id = scanned.id.filter(|_| may_be_linked);
        if let Some(&node) = linked_id.and_then(|id| self.linked.get(&id)) {
            return Ok(node);
        }
        let (kind, enter) = match scanned.what {
            ScannedKind::Directory { enter } => (NodeKind::empty_dir(), enter),
            ScannedKind::File { size, stamp } => {
                let directory = Arc::clone(host_directory);
                let file = HostFile { directory, name: Name::new(host_name), size, stamp };
                (NodeKind::File(Content::Host(file.into())), false)
            }
            ScannedKind::Other(kind) => (kind, false),
        };
        let xattrs = tree.xattr_sets.intern(scanned.xattrs);
        let node = tree.add(TreeNode { xattrs, ..TreeNode::new(scanned.header, kind) })?;
        self.linked.extend(linked_id.map(|id| (id, node)));
        if enter && self.options.max_depth.is_none_or(|levels| depth < levels) {
            let host = Arc::new(host_directory.join(host_path_of(host_name)));
            let device = scanned.id.map(|id| id.0);
            let directory = HostDirectory { host, path: path(), device, node, depth };
            self.waiting.push_back((Arc::new(directory), None));
        }
        Ok(node)
    }
}

fn scan(
    (directory, part): ScanJob,
    scanner: Scanner<'_>,
) -> Result<(Arc<HostDirectory>, ScannedBatch)> {
    let batch = match part {
        None => scanner.list(&directory)?,
        Some((names, range)) => scanner.batch(&directory, names, range)?,
    };
    Ok((directory, batch))
}
