//! Owner, xattrs, mode and time. An owner or a mode that is right already is not set again.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;

use rustix::fs::{self, AtFlags, Gid, Mode, Stat, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::directories::OwnerAndMode;
use super::extraction::{Extraction, NewEntry};
use super::report::{ExtractReport, ProblemKind};
use crate::error::{BackhandError, Result};
use crate::model::{Metadata, Xattr, name};
use crate::sync::lock;
use crate::sys::{self, XattrOwner};

const SET_ID_BITS: u16 = 0o6000;

/// The mode to create an entry with: as close to its final one as is safe, which often saves a
/// `chmod`.
pub(super) fn creation_mode(metadata: &Metadata) -> Mode {
    let own = metadata.header.permissions & 0o777;
    // Nobody else may put a link into a directory while we work. Setting an xattr needs the right
    // to write. Under fakeroot a file keeps the real mode that it is created with, and must stay
    // readable to the user who pretends to be root.
    let bits = if metadata.is_dir() { own & !0o022 | 0o700 } else { own | 0o600 };
    Mode::from_raw_mode(bits.into())
}

/// How system calls reach an entry on the host.
#[derive(Clone, Copy)]
pub(super) enum EntryHandle<'t> {
    Open(BorrowedFd<'t>),
    /// A link or a special file, which cannot be opened: its directory and its name.
    Named(BorrowedFd<'t>, &'t [u8]),
}

/// What a new entry turns out to have. The umask, a setgid directory and a default ACL all have a
/// say, so the host must be asked. But within a directory they treat alike all entries of one type
/// and creation mode, so only the first of those costs a `stat`.
///
/// `target` must be `item` as it was just created, with no attribute set yet.
pub(super) fn initial(item: &NewEntry, target: EntryHandle<'_>) -> Option<OwnerAndMode> {
    let key = (item.metadata.file_type(), creation_mode(&item.metadata));
    let mut known = lock(&item.parent.initial_attributes);
    if let Some((_, found)) = known.iter().find(|(other, _)| *other == key) {
        return Some(*found);
    }
    target.owner_and_mode().inspect(|found| known.push((key, *found)))
}

/// Gives an entry its attributes, but for what it has at `present`. `path` gives its path in the
/// image, and is called only when that is needed.
pub(super) fn restore(
    extraction: &Extraction<'_>,
    done: &mut ExtractReport,
    target: EntryHandle<'_>,
    present: Option<OwnerAndMode>,
    metadata: &Metadata,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let header = metadata.header;
    let check = |action, outcome: io::Result<()>| match outcome {
        Ok(()) => Ok(true),
        Err(error) => {
            let error = BackhandError::host(action, extraction.host_path(&path()), error);
            extraction.problem(&path(), ProblemKind::Attribute, error, None).map(|()| false)
        }
    };

    // The owner comes first, because changing it clears capabilities and set-id bits.
    let owner = (header.uid, header.gid);
    let has_owner = if extraction.user.0 == 0 {
        present.is_some_and(|it| it.owner == owner)
            || check("set the owner of", target.chown(header.uid, header.gid))?
    } else {
        done.owners_not_restored += u64::from(owner != extraction.user);
        false
    };
    if metadata.has_xattrs() && !extraction.settings.skip_xattrs {
        restore_xattrs(extraction, target, metadata, path)?;
    }
    if !metadata.is_symlink() {
        // With the wrong owner, a set-id bit would grant the rights of whoever extracts.
        let wanted = if has_owner { header.permissions } else { header.permissions & !SET_ID_BITS };
        done.set_id_bits_dropped += u64::from(wanted != header.permissions);
        if present.is_none_or(|it| it.mode != wanted) {
            check("set the mode of", target.chmod(wanted))?;
        }
    }
    check("set the time of", target.set_time(extraction.settings.mtime.unwrap_or(header.mtime)))
        .map(drop)
}

fn restore_xattrs(
    extraction: &Extraction<'_>,
    target: EntryHandle<'_>,
    metadata: &Metadata,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let mut cost = extraction.image.metadata_budget();
    let stored = |index| extraction.image.stored_xattr_set(index, &mut cost);
    let xattrs = metadata.xattr_index.map_or(Ok(Vec::new()), stored);
    extraction.spend(cost.spent())?;
    let xattrs = match xattrs {
        Ok(xattrs) => xattrs,
        Err(error) => return extraction.problem(&path(), ProblemKind::Damaged, error, None),
    };
    let host_path = || extraction.host_path(&path());
    let set = |xattr: &Xattr| match xattr.is_foreign() {
        true => Err(io::Error::other("its namespace is unknown")),
        false => target.set_xattr(xattr, &host_path),
    };
    for xattr in xattrs {
        let name = xattr.shown_name();
        if extraction.settings.xattr_filter.as_ref().is_none_or(|keep| keep(&name))
            && let Err(cause) = set(&xattr)
        {
            let named = format!("{}: {cause}", name.escape_ascii());
            let cause = io::Error::new(cause.kind(), named);
            let error = BackhandError::host("set an xattr of", host_path(), cause);
            extraction.problem(&path(), ProblemKind::Xattr, error, Some(name))?;
        }
    }
    Ok(())
}

impl EntryHandle<'_> {
    /// `None` if it cannot be known. fakeroot shows a file as root's only until it first records
    /// anything for it, so under such a library everything has to be set.
    pub fn owner_and_mode(self) -> Option<OwnerAndMode> {
        let stat = (!sys::is_interposed()).then(|| self.stat().ok())??;
        Some(OwnerAndMode { owner: (stat.st_uid, stat.st_gid), mode: stat.st_mode as u16 & 0o7777 })
    }

    fn stat(self) -> rustix::io::Result<Stat> {
        match self {
            Self::Open(file) => fs::fstat(file),
            Self::Named(parent, name) => fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW),
        }
    }

    fn chown(self, uid: u32, gid: u32) -> io::Result<()> {
        // To the system call, all ones means "leave as it is".
        if uid == u32::MAX || gid == u32::MAX {
            return Err(Errno::INVAL.into());
        }
        match self {
            Self::Open(file) => std::os::unix::fs::fchown(file, Some(uid), Some(gid)),
            Self::Named(parent, name) => {
                let uid = Some(Uid::from_raw(uid));
                let gid = Some(Gid::from_raw(gid));
                Ok(fs::chownat(parent, name, uid, gid, AtFlags::SYMLINK_NOFOLLOW)?)
            }
        }
    }

    fn chmod(self, mode: u16) -> io::Result<()> {
        match self {
            Self::Open(file) => sys::chmod(file, mode),
            Self::Named(parent, name) => sys::chmod_at(parent, name, mode),
        }
    }

    fn set_time(self, seconds: u32) -> io::Result<()> {
        let time = Timespec { tv_sec: seconds.into(), tv_nsec: 0 };
        let times = Timestamps { last_access: time, last_modification: time };
        Ok(match self {
            Self::Open(file) => fs::futimens(file, &times),
            Self::Named(parent, name) => {
                fs::utimensat(parent, name, &times, AtFlags::SYMLINK_NOFOLLOW)
            }
        }?)
    }

    fn set_xattr(self, xattr: &Xattr, host_path: &dyn Fn() -> PathBuf) -> io::Result<()> {
        // No portable call sets an xattr by directory handle and name, so a path is needed.
        let path = match self {
            Self::Open(file) => return XattrOwner::Open(file).set(xattr),
            Self::Named(parent, name) => match sys::path_of_handle(parent) {
                Some(directory) => directory.join(name::path_of(name)),
                None => self.confirm(host_path())?,
            },
        };
        XattrOwner::Path(&path).set(xattr)
    }

    /// Fails if a link that was put on the way makes `path` lead to another file.
    fn confirm(self, path: PathBuf) -> io::Result<PathBuf> {
        let identity = |stat: Stat| (stat.st_dev, stat.st_ino);
        if identity(fs::lstat(&path)?) != identity(self.stat()?) {
            return Err(io::Error::other("its path leads to another file now"));
        }
        Ok(path)
    }
}
