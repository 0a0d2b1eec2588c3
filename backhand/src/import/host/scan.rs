//! Asks the host about files. Nothing here touches the tree, so any thread can do it.

use std::ffi::{CStr, OsStr};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::error::{BackhandError, Result};
use crate::import::options::{Found, ImportEntry, ImportOptions, ImportWarning};
use crate::model::name;
use crate::model::{Device, FileType, NodeHeader, Xattr};
use crate::tree::{NodeId, NodeKind};

/// How many entries one task looks at, so that a huge directory is shared among threads.
const BATCH_LEN: usize = 512;

/// Linux's bound on a list of xattr names, and on a value.
const XATTR_BUFFER_LEN: usize = 1 << 16;

/// A directory of the host and its place in the image.
pub(super) struct Directory {
    pub host: Arc<PathBuf>,
    pub path: Vec<u8>,
    pub device: u64,
    pub node: NodeId,
    /// How far below its source it lies.
    pub depth: usize,
}

/// A directory's names in ascending order, each with a NUL after it, in one buffer.
#[derive(Default)]
pub(super) struct Names {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Names {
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
pub(super) struct Scanned {
    pub header: NodeHeader,
    pub xattrs: Vec<Xattr>,
    pub what: What,
    pub id: (u64, u64),
    pub has_other_names: bool,
}

pub(super) enum What {
    Directory { enter: bool },
    File { size: u64, stamp: i64 },
    Other(NodeKind),
}

/// Some of the entries of a directory, by their position among its names.
pub(super) struct Batch {
    pub names: Arc<Names>,
    pub range: Range<usize>,
    pub entries: Vec<(usize, Scanned)>,
    pub warnings: Vec<ImportWarning>,
}

pub(super) struct Scanner<'a> {
    options: &'a ImportOptions<'a>,
    xattr_buffer: Vec<u8>,
    pub warnings: Vec<ImportWarning>,
}

/// The ways to name one file.
struct Place<'a> {
    directory: BorrowedFd<'a>,
    name: &'a OsStr,
    host: &'a Path,
    path: &'a [u8],
    /// That of its directory; a source has none.
    device: Option<u64>,
}

impl Directory {
    fn open(&self) -> Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        fs::open(&*self.host, flags, Mode::empty()).map_err(|errno| self.unreadable(errno))
    }

    fn unreadable(&self, errno: Errno) -> BackhandError {
        BackhandError::host("read the directory", &*self.host, errno)
    }
}

impl<'a> Scanner<'a> {
    pub fn new(options: &'a ImportOptions<'a>) -> Self {
        Self { options, xattr_buffer: Vec::new(), warnings: Vec::new() }
    }

    /// Looks at a source that the caller named. `None` means that it is filtered out.
    pub fn source(&mut self, host: &Path, path: &[u8]) -> Result<Option<Scanned>> {
        self.look(&Place { directory: CWD, name: host.as_os_str(), host, path, device: None })
    }

    /// Lists a directory, and looks at the first batch of its entries.
    pub fn list(self, directory: &Directory) -> Result<Batch> {
        let unreadable = |errno| directory.unreadable(errno);
        let mut listing = fs::Dir::new(directory.open()?).map_err(unreadable)?;
        let mut names = Names::default();
        while let Some(entry) = listing.read().transpose().map_err(unreadable)? {
            if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
                names.starts.push(names.bytes.len());
                names.bytes.extend_from_slice(entry.file_name().to_bytes_with_nul());
            }
        }
        // Names differ at or before their NUL, so what follows it never decides.
        names.starts.sort_unstable_by_key(|&start| &names.bytes[start..]);
        let first = names.batches().next().unwrap_or_default();
        self.batch_at(listing.fd().map_err(unreadable)?, directory, Arc::new(names), first)
    }

    /// Looks at a later batch. Opening the directory again keeps waiting work from holding handles.
    pub fn batch(
        self,
        directory: &Directory,
        names: Arc<Names>,
        range: Range<usize>,
    ) -> Result<Batch> {
        self.batch_at(directory.open()?.as_fd(), directory, names, range)
    }

    fn batch_at(
        mut self,
        handle: BorrowedFd<'_>,
        directory: &Directory,
        names: Arc<Names>,
        range: Range<usize>,
    ) -> Result<Batch> {
        let mut entries = Vec::with_capacity(range.len());
        let (mut host, mut path) = (PathBuf::new(), directory.path.clone());
        for index in range.clone() {
            let name = OsStr::from_bytes(names.get(index).to_bytes());
            host.clear();
            host.extend([directory.host.as_os_str(), name]);
            path.truncate(directory.path.len());
            name::push(&mut path, name.as_bytes());
            let device = Some(directory.device);
            let place = Place { directory: handle, name, host: &host, path: &path, device };
            entries.extend(self.look(&place)?.map(|scanned| (index, scanned)));
        }
        Ok(Batch { names, range, entries, warnings: self.warnings })
    }

    // The widths of the fields of `Stat` vary by platform.
    #[allow(clippy::unnecessary_cast)]
    fn look(&mut self, place: &Place<'_>) -> Result<Option<Scanned>> {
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
            Some(FileType::Dir) => What::Directory { enter: !is_beyond },
            Some(FileType::File) => {
                let whole = (stat.st_mtime as i64).wrapping_mul(1_000_000_000);
                let stamp = whole.wrapping_add(stat.st_mtime_nsec as i64);
                What::File { size: stat.st_size as u64, stamp }
            }
            Some(FileType::Symlink) => {
                let target = fs::readlinkat(place.directory, place.name, Vec::new())
                    .map_err(|errno| BackhandError::host("read the link", place.host, errno))?;
                What::Other(NodeKind::symlink(target.as_bytes()).map_err(named)?)
            }
            Some(FileType::BlockDevice) => What::Other(NodeKind::BlockDevice(device()?)),
            Some(FileType::CharDevice) => What::Other(NodeKind::CharDevice(device()?)),
            Some(FileType::Fifo) => What::Other(NodeKind::Fifo),
            Some(FileType::Socket) => What::Other(NodeKind::Socket),
            None => {
                return Err(named(BackhandError::Unsupported("an unknown type of file".into())));
            }
        };
        let found = Found {
            mode: (stat.st_mode & 0o7777) as u16,
            uid: stat.st_uid.into(),
            gid: stat.st_gid.into(),
            mtime: stat.st_mtime as i64,
            xattrs: if self.options.no_xattrs { Vec::new() } else { self.xattrs(place)? },
        };
        let (header, xattrs) =
            self.options.settle(&entry, found, &mut self.warnings).map_err(named)?;
        Ok(Some(Scanned {
            header,
            xattrs,
            what,
            id: id_of(&stat),
            has_other_names: stat.st_nlink > 1,
        }))
    }

    /// Xattrs have no calls that are relative to a handle, short of opening each file.
    #[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
    fn xattrs(&mut self, place: &Place<'_>) -> Result<Vec<Xattr>> {
        let fault = |errno| BackhandError::host("read the xattrs of", place.host, errno);
        // The kernel allocates as much as it is offered, and most files have no xattrs.
        match fs::llistxattr(place.host, &mut [0u8; 1]) {
            Ok(_) | Err(Errno::NOTSUP | Errno::NOSYS) => return Ok(Vec::new()),
            Err(Errno::RANGE) => {}
            Err(errno) => return Err(fault(errno)),
        }
        self.xattr_buffer.resize(2 * XATTR_BUFFER_LEN, 0);
        let (names, value) = self.xattr_buffer.split_at_mut(XATTR_BUFFER_LEN);
        let len = fs::llistxattr(place.host, &mut *names).map_err(fault)?;
        let read = |name: &[u8]| {
            let len = match fs::lgetxattr(place.host, name, &mut value[..256]) {
                Err(Errno::RANGE) => fs::lgetxattr(place.host, name, &mut *value),
                short => short,
            };
            Ok(Xattr::new(name, &value[..len.map_err(fault)?]))
        };
        names[..len].split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(read).collect()
    }

    #[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
    fn xattrs(&mut self, _: &Place<'_>) -> Result<Vec<Xattr>> {
        Ok(Vec::new())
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
