//! What the threads of one extraction share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::directories::HostDir;
use super::report::{Counts, ExtractReport, OnError, Problem, ProblemKind};
use crate::error::{BackhandError, Result};
use crate::host::names::host_path_of;
use crate::host::{self, Directory, Refusal};
use crate::image::Image;
use crate::limits::Budget;
use crate::model::{Metadata, name};
use crate::sync::lock;

type Callback<'a, T, R = ()> = Option<Box<dyn Fn(&T) -> R + Send + Sync + 'a>>;

#[derive(Default)]
pub(super) struct ExtractSettings<'a> {
    pub overwrite: bool,
    pub skip_xattrs: bool,
    pub copies_where_linking_fails: bool,
    pub mtime: Option<u32>,
    pub on_error: OnError,
    pub xattr_filter: Callback<'a, [u8], bool>,
    pub on_progress: Callback<'a, Counts>,
    pub on_problem: Callback<'a, Problem>,
}

/// An entry to create.
#[derive(Clone)]
pub(super) struct NewEntry {
    pub parent: Arc<HostDir>,
    pub name: Box<[u8]>,
    pub metadata: Metadata,
}

impl NewEntry {
    /// The path within the image.
    pub fn path(&self) -> Vec<u8> {
        let mut path = self.parent.path.to_vec();
        name::push(&mut path, &self.name);
        path
    }
}

/// One run of an [`Extractor`](crate::Extractor).
pub(super) struct Extraction<'a> {
    pub image: &'a Image<'a>,
    pub settings: &'a ExtractSettings<'a>,
    /// The effective uid and gid, on a host that has such.
    pub user: Option<(u32, u32)>,
    pub root: Directory,
    /// Names that could not be made as hard links, and are to get a copy.
    pub unlinked: Mutex<Vec<NewEntry>>,
    destination: &'a Path,
    stopped: AtomicBool,
    report: Mutex<ExtractReport>,
    /// What is left of the `max-metadata` limit, for block lists, xattrs and the list of problems.
    budget: Mutex<Budget>,
    /// The inodes with several names that could not be created, and why.
    lost: Mutex<HashMap<u64, (ProblemKind, BackhandError)>>,
}

impl<'a> Extraction<'a> {
    pub fn new(
        image: &'a Image<'a>,
        settings: &'a ExtractSettings<'a>,
        destination: &'a Path,
    ) -> Result<Self> {
        Ok(Self {
            root: Directory::create(destination)
                .map_err(|error| BackhandError::host("create the directory", destination, error))?,
            user: host::process::effective_user(),
            stopped: AtomicBool::new(false),
            report: Mutex::default(),
            budget: Mutex::new(image.metadata_budget()),
            lost: Mutex::default(),
            unlinked: Mutex::default(),
            image,
            settings,
            destination,
        })
    }

    /// Makes the tasks that are running give up.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        lock(&self.budget).spend(bytes)
    }

    /// Where the absolute `path` of the image lies on the host.
    pub fn host_path(&self, path: &[u8]) -> PathBuf {
        match path {
            [_, relative @ ..] if !relative.is_empty() => {
                // Joining would let a name such as `c:x` take the destination's place in a message.
                let mut whole = self.destination.join("").into_os_string();
                whole.push(&*host_path_of(relative));
                whole.into()
            }
            _ => self.destination.to_owned(),
        }
    }

    /// Puts a problem into the report, or returns its error if it ends the extraction.
    pub fn problem(
        &self,
        path: &[u8],
        kind: ProblemKind,
        error: BackhandError,
        xattr: Option<Vec<u8>>,
    ) -> Result<()> {
        let path = name::path_of(path).into_owned();
        let error = error.for_path(&path);
        if self.settings.on_error.is_fatal(kind, &error) {
            self.stop();
            return Err(error);
        }
        // An image can have a problem in every entry, so the memory of the list counts too.
        self.spend((2 * size_of::<Problem>() + 2 * path.as_os_str().len()) as u64)?;
        let problem = Problem { path, kind, xattr, error };
        if let Some(callback) = &self.settings.on_problem {
            callback(&problem);
        }
        lock(&self.report).problems.push(problem);
        Ok(())
    }

    /// Reports an entry that could not be created. Its other names will fail for the same reason.
    pub fn lose(&self, item: &NewEntry, error: BackhandError) -> Result<()> {
        let kind = match &error {
            BackhandError::Host { error, .. } => match Directory::refusal(error) {
                Some(Refusal::NotPermitted) if item.metadata.device().is_some() => {
                    ProblemKind::NeedsPrivileges
                }
                Some(_) if !item.metadata.is_file() && !item.metadata.is_dir() => {
                    ProblemKind::NotSupported
                }
                _ => ProblemKind::NotWritten,
            },
            _ => ProblemKind::Damaged,
        };
        if item.metadata.is_linkable() {
            lock(&self.lost).insert(item.metadata.id(), (kind, error.duplicate()));
        }
        self.problem(&item.path(), kind, error, None)
    }

    /// Why the inode of `item` was not created, if it was not.
    pub fn loss_of(&self, item: &NewEntry) -> Option<(ProblemKind, BackhandError)> {
        lock(&self.lost).get(&item.metadata.id()).map(|(kind, error)| (*kind, error.duplicate()))
    }

    /// Adds a task's counts to the report.
    pub fn add_progress(&self, done: &ExtractReport) {
        let mut report = lock(&self.report);
        report.created.add(&done.created);
        report.owners_not_restored += done.owners_not_restored;
        report.set_id_bits_dropped += done.set_id_bits_dropped;
        // Called under the lock, so that the counts never seem to go back.
        if let Some(callback) = &self.settings.on_progress {
            callback(&report.created);
        }
    }

    pub fn into_report(self) -> ExtractReport {
        let mut report = std::mem::take(&mut *lock(&self.report));
        report.problems.sort_by(|a, b| a.path.cmp(&b.path));
        report
    }
}
