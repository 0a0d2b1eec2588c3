//! Asks the host about files. Nothing here touches the tree, so any thread can do it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{BackhandError, Result};
use crate::host::names::host_path_of;
use crate::host::{ChangeStamp, Directory, HostEntry, HostId};
use crate::model::{Device, FileType, NodeHeader, Xattr, name};
use crate::tree::{ImportEntry, ImportOptions, ImportWarning, SourceAttributes};
use crate::tree::{LossKind, Losses, NodeId, NodeKind};

/// How many entries one task looks at, so that a huge directory is shared among threads.
const BATCH_LEN: usize = 512;

/// A directory of the host and its place in the image.
pub(super) struct HostDirectory {
    pub host: Arc<PathBuf>,
    pub path: Vec<u8>,
    pub device: Option<u64>,
    pub node: NodeId,
    /// How far below its source it lies.
    pub depth: usize,
}

/// A directory's names in ascending order, each with a NUL after it, in one buffer.
#[derive(Default)]
pub(super) struct SortedNames {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl SortedNames {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn get(&self, index: usize) -> &[u8] {
        let rest = &self.bytes[self.starts[index]..];
        &rest[..memchr::memchr(0, rest).unwrap_or_default()]
    }

    pub fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.len()).step_by(BATCH_LEN).map(|start| start..self.len().min(start + BATCH_LEN))
    }
}

/// One file of the host, with the attributes that it gets in the image.
pub(super) struct ScannedFile {
    pub header: NodeHeader,
    pub xattrs: Vec<Xattr>,
    pub what: ScannedKind,
    pub id: Option<HostId>,
    pub has_other_names: bool,
}

pub(super) enum ScannedKind {
    Directory { enter: bool },
    File { size: u64, stamp: ChangeStamp },
    Other(NodeKind),
}

/// Some of the entries of a directory, by their position among its names.
#[derive(Default)]
pub(super) struct ScannedBatch {
    pub names: Arc<SortedNames>,
    pub range: Range<usize>,
    pub entries: Vec<(usize, ScannedFile)>,
    pub warnings: Vec<ImportWarning>,
}

pub(super) struct Scanner<'a> {
    options: &'a ImportOptions<'a>,
    losses: Option<&'a Losses>,
    pub warnings: Vec<ImportWarning>,
}

/// A file of the host and its place in the image.
struct PlacedEntry<'a> {
    host: HostEntry<'a>,
    path: &'a [u8],
    /// That of its directory; a source has none.
    device: Option<u64>,
}

impl HostDirectory {
    fn open(&self) -> Result<Directory> {
        Directory::open(&self.host).map_err(|error| self.unreadable(error))
    }

    fn list(&self) -> Result<(Directory, SortedNames)> {
        let handle = self.open()?;
        let mut names = SortedNames::default();
        let listed = handle.for_each_name(|name| {
            names.starts.push(names.bytes.len());
            names.bytes.extend_from_slice(name);
            names.bytes.push(0);
        });
        listed.map_err(|error| self.unreadable(error))?;
        // Names differ at or before their NUL, so what follows it never decides.
        names.starts.sort_unstable_by_key(|&start| &names.bytes[start..]);
        Ok((handle, names))
    }

    fn unreadable(&self, error: impl Into<io::Error>) -> BackhandError {
        BackhandError::host("read the directory", &*self.host, error)
    }
}

impl<'a> Scanner<'a> {
    pub fn new(options: &'a ImportOptions<'a>, losses: Option<&'a Losses>) -> Self {
        Self { options, losses, warnings: Vec::new() }
    }

    /// Looks at a source that the caller named. `None` means that it is filtered out.
    pub fn source(&mut self, host: &Path, path: &[u8]) -> Result<Option<ScannedFile>> {
        self.look(&PlacedEntry { host: HostEntry { path: host, within: None }, path, device: None })
    }

    /// Lists a directory, and looks at the first batch of its entries.
    pub fn list(self, directory: &HostDirectory) -> Result<ScannedBatch> {
        let (handle, names) = match directory.list() {
            Ok(listed) => listed,
            Err(error) => {
                Losses::tolerate(self.losses, error, LossKind::StoredEmpty)?;
                return Ok(ScannedBatch::default());
            }
        };
        let first = names.batches().next().unwrap_or_default();
        self.batch_at(&handle, directory, Arc::new(names), first)
    }

    /// Looks at a later batch. Opening the directory again keeps waiting work from holding handles.
    pub fn batch(
        self,
        directory: &HostDirectory,
        names: Arc<SortedNames>,
        range: Range<usize>,
    ) -> Result<ScannedBatch> {
        self.batch_at(&directory.open()?, directory, names, range)
    }

    fn batch_at(
        mut self,
        handle: &Directory,
        directory: &HostDirectory,
        names: Arc<SortedNames>,
        range: Range<usize>,
    ) -> Result<ScannedBatch> {
        let mut entries = Vec::with_capacity(range.len());
        let mut host = PathBuf::new();
        let mut path = directory.path.clone();
        for index in range.clone() {
            let name = names.get(index);
            host.clear();
            host.extend([&**directory.host, &*host_path_of(name)]);
            path.truncate(directory.path.len());
            name::push(&mut path, name);
            let host = HostEntry { path: &host, within: Some((handle, name)) };
            let place = PlacedEntry { host, path: &path, device: directory.device };
            match self.look(&place) {
                Ok(scanned) => entries.extend(scanned.map(|scanned| (index, scanned))),
                Err(error @ BackhandError::Host { .. }) => {
                    Losses::tolerate(self.losses, error, LossKind::LeftOut)?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(ScannedBatch { names, range, entries, warnings: self.warnings })
    }

    fn look(&mut self, place: &PlacedEntry<'_>) -> Result<Option<ScannedFile>> {
        let host_path = place.host.path;
        let status = place.host.status();
        let host_id = status.as_ref().ok().and_then(|it| it.inode);
        let entry = ImportEntry {
            path: place.path,
            file_type: status.as_ref().ok().and_then(|it| it.file_type),
            host_id,
            crosses_mount: place.device.zip(host_id).is_some_and(|(device, id)| device != id.0),
            is_implied: false,
        };
        let is_beyond = entry.crosses_mount && self.options.one_file_system;
        if !self.options.keeps(&entry) || is_beyond && entry.file_type != Some(FileType::Dir) {
            return Ok(None);
        }
        let status = status.map_err(|error| BackhandError::host("read", host_path, error))?;
        let named = |error: BackhandError| error.for_path(host_path);
        let device = || Device::new(status.device.0, status.device.1).map_err(named);
        let what = match entry.file_type {
            Some(FileType::Dir) => ScannedKind::Directory { enter: !is_beyond },
            Some(FileType::File) => ScannedKind::File { size: status.len, stamp: status.stamp() },
            Some(FileType::Symlink) => {
                let target = place
                    .host
                    .link_target()
                    .map_err(|error| BackhandError::host("read the link", host_path, error))?;
                ScannedKind::Other(NodeKind::symlink(&target).map_err(named)?)
            }
            Some(FileType::BlockDevice) => ScannedKind::Other(NodeKind::BlockDevice(device()?)),
            Some(FileType::CharDevice) => ScannedKind::Other(NodeKind::CharDevice(device()?)),
            Some(FileType::Fifo) => ScannedKind::Other(NodeKind::Fifo),
            Some(FileType::Socket) => ScannedKind::Other(NodeKind::Socket),
            None => {
                return Err(named(BackhandError::Unsupported("an unknown type of file".into())));
            }
        };
        let found = SourceAttributes {
            mode: status.mode as u16,
            uid: status.owner.0.into(),
            gid: status.owner.1.into(),
            mtime: status.modified.0,
            xattrs: self.xattrs(&place.host, entry.file_type)?,
        };
        let (header, xattrs) =
            self.options.settle(&entry, found, &mut self.warnings).map_err(named)?;
        Ok(Some(ScannedFile {
            header,
            xattrs,
            what,
            id: host_id,
            has_other_names: status.links > 1,
        }))
    }

    fn xattrs(&self, place: &HostEntry<'_>, file_type: Option<FileType>) -> Result<Vec<Xattr>> {
        if self.options.no_xattrs {
            return Ok(Vec::new());
        }
        place.xattrs(file_type).or_else(|error| {
            let error = BackhandError::host("read the xattrs of", place.path, error);
            Losses::tolerate(self.losses, error, LossKind::WithoutXattrs).map(|()| Vec::new())
        })
    }
}
