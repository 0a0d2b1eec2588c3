//! Asks the host about files. Nothing here touches the tree, so any thread can do it.

use std::ffi::{CStr, OsStr};
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, CWD, OFlags, Stat};

use crate::error::{BackhandError, Result};
use crate::model::name;
use crate::model::{Device, FileType, NodeHeader, Xattr};
use crate::source::{ChangeStamp, FileStatus};
use crate::sys::{self, XattrOwner};
use crate::tree::{ImportEntry, ImportOptions, ImportWarning, SourceAttributes};
use crate::tree::{LossKind, Losses, NodeId, NodeKind};

/// How many entries one task looks at, so that a huge directory is shared among threads.
const BATCH_LEN: usize = 512;

/// A directory of the host and its place in the image.
pub(super) struct HostDirectory {
    pub host: Arc<PathBuf>,
    pub path: Vec<u8>,
    pub device: u64,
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

    pub fn get(&self, index: usize) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes[self.starts[index]..]).unwrap_or_default()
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
    pub id: (u64, u64),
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

/// The ways to name one file.
struct HostEntry<'a> {
    directory: BorrowedFd<'a>,
    name: &'a OsStr,
    host: &'a Path,
    path: &'a [u8],
    /// That of its directory; a source has none.
    device: Option<u64>,
}

impl HostDirectory {
    fn open(&self) -> Result<OwnedFd> {
        sys::open_at(CWD, name::bytes_of(&self.host), OFlags::DIRECTORY)
            .map_err(|error| self.unreadable(error))
    }

    fn list(&self) -> Result<(fs::Dir, SortedNames)> {
        let unreadable = |errno| self.unreadable(errno);
        let mut listing = fs::Dir::new(self.open()?).map_err(unreadable)?;
        let mut names = SortedNames::default();
        while let Some(entry) = listing.read().transpose().map_err(unreadable)? {
            if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
                names.starts.push(names.bytes.len());
                names.bytes.extend_from_slice(entry.file_name().to_bytes_with_nul());
            }
        }
        // SortedNames differ at or before their NUL, so what follows it never decides.
        names.starts.sort_unstable_by_key(|&start| &names.bytes[start..]);
        Ok((listing, names))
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
        self.look(&HostEntry { directory: CWD, name: host.as_os_str(), host, path, device: None })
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
        let handle = handle.fd().map_err(|errno| directory.unreadable(errno))?;
        self.batch_at(handle, directory, Arc::new(names), first)
    }

    /// Looks at a later batch. Opening the directory again keeps waiting work from holding handles.
    pub fn batch(
        self,
        directory: &HostDirectory,
        names: Arc<SortedNames>,
        range: Range<usize>,
    ) -> Result<ScannedBatch> {
        self.batch_at(directory.open()?.as_fd(), directory, names, range)
    }

    fn batch_at(
        mut self,
        handle: BorrowedFd<'_>,
        directory: &HostDirectory,
        names: Arc<SortedNames>,
        range: Range<usize>,
    ) -> Result<ScannedBatch> {
        let mut entries = Vec::with_capacity(range.len());
        let mut host = PathBuf::new();
        let mut path = directory.path.clone();
        for index in range.clone() {
            let name = OsStr::from_bytes(names.get(index).to_bytes());
            host.clear();
            host.extend([directory.host.as_os_str(), name]);
            path.truncate(directory.path.len());
            name::push(&mut path, name.as_bytes());
            let device = Some(directory.device);
            let place = HostEntry { directory: handle, name, host: &host, path: &path, device };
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

    // The widths of the fields of `Stat` vary by platform.
    #[allow(clippy::unnecessary_cast)]
    fn look(&mut self, place: &HostEntry<'_>) -> Result<Option<ScannedFile>> {
        let stat = fs::statat(place.directory, place.name, AtFlags::SYMLINK_NOFOLLOW);
        let id_of = |stat: &Stat| (stat.st_dev as u64, stat.st_ino as u64);
        let host_id = stat.as_ref().ok().map(id_of);
        let entry = ImportEntry {
            path: place.path,
            file_type: stat.as_ref().ok().and_then(file_type),
            host_id,
            crosses_mount: place.device.zip(host_id).is_some_and(|(device, id)| device != id.0),
            is_implied: false,
        };
        let is_beyond = entry.crosses_mount && self.options.one_file_system;
        if !self.options.keeps(&entry) || is_beyond && entry.file_type != Some(FileType::Dir) {
            return Ok(None);
        }
        let stat = stat.map_err(|errno| BackhandError::host("read", place.host, errno))?;
        let named = |error: BackhandError| error.for_path(place.host);
        let device =
            || Device::new(fs::major(stat.st_rdev), fs::minor(stat.st_rdev)).map_err(named);
        let what = match entry.file_type {
            Some(FileType::Dir) => ScannedKind::Directory { enter: !is_beyond },
            Some(FileType::File) => {
                let status = FileStatus::from_stat(&stat);
                ScannedKind::File { size: status.len, stamp: status.stamp() }
            }
            Some(FileType::Symlink) => {
                let target = fs::readlinkat(place.directory, place.name, Vec::new())
                    .map_err(|errno| BackhandError::host("read the link", place.host, errno))?;
                ScannedKind::Other(NodeKind::symlink(target.as_bytes()).map_err(named)?)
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
            mode: (stat.st_mode & 0o7777) as u16,
            uid: stat.st_uid.into(),
            gid: stat.st_gid.into(),
            mtime: stat.st_mtime as i64,
            xattrs: self.xattrs(place, entry.file_type)?,
        };
        let (header, xattrs) =
            self.options.settle(&entry, found, &mut self.warnings).map_err(named)?;
        Ok(Some(ScannedFile {
            header,
            xattrs,
            what,
            id: id_of(&stat),
            has_other_names: stat.st_nlink > 1,
        }))
    }

    fn xattrs(&self, place: &HostEntry<'_>, file_type: Option<FileType>) -> Result<Vec<Xattr>> {
        if self.options.no_xattrs {
            return Ok(Vec::new());
        }
        place.xattrs(file_type).or_else(|error| {
            let error = BackhandError::host("read the xattrs of", place.host, error);
            Losses::tolerate(self.losses, error, LossKind::WithoutXattrs).map(|()| Vec::new())
        })
    }
}

impl HostEntry<'_> {
    fn xattrs(&self, file_type: Option<FileType>) -> io::Result<Vec<Xattr>> {
        if !sys::is_too_long(self.host) {
            return XattrOwner::Path(self.host).read();
        }
        if matches!(file_type, Some(FileType::File | FileType::Dir)) {
            let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
            let file = sys::open_at(self.directory, self.name.as_bytes(), flags)?;
            return XattrOwner::Open(file.as_fd()).read();
        }
        let short = sys::path_of_handle(self.directory).map(|it| it.join(self.name));
        XattrOwner::Path(short.as_deref().unwrap_or(self.host)).read()
    }
}

fn file_type(stat: &Stat) -> Option<FileType> {
    Some(match fs::FileType::from_raw_mode(stat.st_mode) {
        fs::FileType::Directory => FileType::Dir,
        fs::FileType::RegularFile => FileType::File,
        fs::FileType::Symlink => FileType::Symlink,
        fs::FileType::BlockDevice => FileType::BlockDevice,
        fs::FileType::CharacterDevice => FileType::CharDevice,
        fs::FileType::Fifo => FileType::Fifo,
        fs::FileType::Socket => FileType::Socket,
        fs::FileType::Unknown => return None,
    })
}
