//! Files and directories of the host. Threads scan; the caller's thread alone changes the tree.

mod scan;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{BackhandError, Result};
use crate::model::name::{self, path_of};
use crate::parallel::{Ordered, Parallelism};
use crate::tree::import_merge::{Merger, Slot, absolute};
use crate::tree::{Content, HostFile, Losses, Name, NodeId, NodeKind, Remedy, Tree};
use crate::tree::{ImportOptions, ImportReport};
use scan::{Batch, Directory, Names, Scanned, Scanner, What};

/// Enough tasks in flight to keep each thread busy while a slow directory holds up the others.
const TASKS_PER_THREAD: usize = 16;

/// A directory to list, or with names, a later batch of one.
type Job = (Arc<Directory>, Option<(Arc<Names>, Range<usize>)>);

struct Importer<'t, 'a, 'o> {
    merger: Merger<'t, 'a>,
    options: &'o ImportOptions<'o>,
    /// The files with several names, by device and inode.
    linked: HashMap<(u64, u64), NodeId>,
    /// First in, first out, so that the order of the work is the same for any number of threads.
    waiting: VecDeque<Job>,
    /// The entries so far of new directories that have more batches to come.
    unfinished: HashMap<NodeId, Vec<(Name, NodeId)>>,
    /// Shared by neighbouring sources, of which a list of paths can give a million.
    source_directory: Arc<PathBuf>,
    report: ImportReport,
}

/// Imports each source of the host at its path in the image.
pub(crate) fn import(
    tree: &mut Tree<'_>,
    parallelism: &Parallelism,
    pairs: &mut dyn Iterator<Item = (PathBuf, PathBuf)>,
    options: &ImportOptions<'_>,
) -> Result<ImportReport> {
    // Files are read later, when the working directory may be another. One whose own path is
    // closed to us can only be used as it is.
    let base = std::env::current_dir().ok().filter(|path| path.exists()).unwrap_or_default();
    let losses = tree.losses.clone();
    let losses = losses.as_deref();
    let mut importer = Importer {
        merger: Merger::new(tree, options),
        options,
        linked: HashMap::new(),
        waiting: VecDeque::new(),
        unfinished: HashMap::new(),
        source_directory: Arc::default(),
        report: ImportReport::default(),
    };
    parallelism.run(|pool| -> Result<()> {
        let mut running = Ordered::new(pool);
        for (source, path) in pairs {
            let source = if source.as_os_str().is_empty() { source } else { base.join(source) };
            importer.add_source(&source, &absolute(name::bytes_of(&path)))?;
            loop {
                let room = pool.threads() * TASKS_PER_THREAD - running.len();
                for job in importer.waiting.drain(..room.min(importer.waiting.len())) {
                    running.submit(move || run(job, Scanner::new(options, losses)));
                }
                let Some((directory, batch)) = running.take()? else { break };
                importer.add_batch(&directory, batch)?;
            }
        }
        Ok(())
    })?;
    Ok(importer.report)
}

fn run((directory, part): Job, scanner: Scanner<'_>) -> Result<(Arc<Directory>, Batch)> {
    let batch = match part {
        None => scanner.list(&directory)?,
        Some((names, range)) => scanner.batch(&directory, names, range)?,
    };
    Ok((directory, batch))
}

impl Importer<'_, '_, '_> {
    fn add_source(&mut self, source: &Path, path: &[u8]) -> Result<()> {
        // Without the root, there would be nothing to go on with.
        let losses = self.merger.tree.losses.clone().filter(|_| path != b"/");
        let mut scanner = Scanner::new(self.options, losses.as_deref());
        let scanned = match scanner.source(source, path) {
            Ok(Some(scanned)) => scanned,
            Err(error @ BackhandError::Host { .. }) => {
                return Losses::tolerate(losses.as_deref(), error, Remedy::LeftOut);
            }
            other => return other.map(drop),
        };
        self.report.warnings.append(&mut scanner.warnings);
        let parent = (path != b"/").then(|| self.merger.tree.find_parent(path)).transpose();
        let parent = parent.map_err(|error| error.for_entry(path))?;
        let (directory, name) = match (source.parent(), source.file_name()) {
            (Some(directory), Some(name)) => (directory, name),
            _ => (Path::new(""), source.as_os_str()),
        };
        if *self.source_directory != directory {
            self.source_directory = Arc::new(directory.to_owned());
        }
        let (slot, host) =
            (Slot { parent: parent.map(|it| it.0), path }, self.source_directory.clone());
        self.add(slot, &host, name.as_encoded_bytes(), scanned, 0)
    }

    fn add_batch(&mut self, directory: &Arc<Directory>, mut batch: Batch) -> Result<()> {
        self.merger.tree.cancellation.check()?;
        self.report.warnings.append(&mut batch.warnings);
        if batch.range.start == 0 {
            let job = |range| (Arc::clone(directory), Some((Arc::clone(&batch.names), range)));
            self.waiting.extend(batch.names.batches().skip(1).map(job));
            // A map that is built at once is half the size of one that grows, and much quicker.
            // Keeping what exists needs lookups by path, which gathered names would escape.
            if self.merger.tree.entries_mut(directory.node)?.is_empty()
                && !self.options.keep_existing
            {
                self.unfinished.insert(directory.node, Vec::with_capacity(batch.names.len()));
            }
        }
        self.merger.gathered = self.unfinished.remove(&directory.node);
        let mut path = directory.path.clone();
        for (index, scanned) in batch.entries {
            let name = batch.names.get(index).to_bytes();
            path.truncate(directory.path.len());
            name::push(&mut path, name);
            let slot = Slot { parent: Some(directory.node), path: &path };
            self.add(slot, &directory.host, name, scanned, directory.depth + 1)?;
        }
        match self.merger.gathered.take() {
            Some(entries) if batch.range.end == batch.names.len() => {
                *self.merger.tree.entries_mut(directory.node)? = entries.into_iter().collect();
            }
            part => self.unfinished.extend(part.map(|entries| (directory.node, entries))),
        }
        Ok(())
    }

    fn add(
        &mut self,
        slot: Slot<'_>,
        host_directory: &Arc<PathBuf>,
        host_name: &[u8],
        scanned: Scanned,
        depth: usize,
    ) -> Result<()> {
        let named = |error: BackhandError| error.for_entry(slot.path);
        let may_be_linked = scanned.has_other_names
            && !self.options.no_hard_links
            && !matches!(scanned.what, What::Directory { .. });
        if may_be_linked && let Some(&node) = self.linked.get(&scanned.id) {
            return self.merger.link(slot, node).map_err(named);
        }
        let (kind, enter) = match scanned.what {
            What::Directory { enter } => (NodeKind::empty_dir(), enter),
            What::File { size, stamp } => {
                let (directory, name) = (Arc::clone(host_directory), Name::new(host_name));
                (NodeKind::File(Content::Host(HostFile { directory, name, size, stamp })), false)
            }
            What::Other(kind) => (kind, false),
        };
        let node = self.merger.node((scanned.header, scanned.xattrs), kind);
        let node = self.merger.place(slot, node).map_err(named)?;
        if may_be_linked {
            self.linked.insert(scanned.id, node);
        }
        if enter && self.options.max_depth.is_none_or(|levels| depth < levels) {
            let (host, path) =
                (Arc::new(host_directory.join(path_of(host_name))), slot.path.to_vec());
            let directory = Directory { host, path, device: scanned.id.0, node, depth };
            self.waiting.push_back((Arc::new(directory), None));
        }
        Ok(())
    }
}
