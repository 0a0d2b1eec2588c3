//! Owner, xattrs, mode and time. An owner or a mode that is right already is not set again.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;

use rustix::fs::{self, AtFlags, Gid, Mode, Stat, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::job::Job;
use super::{ExtractReport, ProblemKind};
use crate::error::{BackhandError, Result};
use crate::model::{Metadata, Xattr, name};
use crate::sys::{self, XattrOwner};

const SET_ID_BITS: u16 = 0o6000;

/// The mode to create an entry with: its own, as far as that is safe and leaves room for the rest.
pub(super) fn creation_mode(metadata: &Metadata) -> Mode {
    let own = metadata.header.permissions & 0o777;
    // Nobody else may put a link into a directory while we work. Setting an xattr needs the right to
    // write. Under fakeroot a file keeps the real mode that it is created with, and must stay
    // readable to the user who pretends to be root.
    let bits = if metadata.is_dir() { own & !0o022 | 0o700 } else { own | 0o600 };
    Mode::from_raw_mode(bits.into())
}

#[derive(Clone, Copy)]
pub(super) enum Target<'t> {
    Open(BorrowedFd<'t>),
    /// A link or a special file, which cannot be opened: its directory and its name.
    Named(BorrowedFd<'t>, &'t [u8]),
}

/// Gives a new entry its attributes. `path` is asked for only when it is needed.
pub(super) fn restore(
    job: &Job<'_>,
    done: &mut ExtractReport,
    target: Target<'_>,
    metadata: &Metadata,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let header = metadata.header;
    let check = |action, outcome: io::Result<()>| match outcome {
        Ok(()) => Ok(true),
        Err(error) => {
            let error = BackhandError::host(action, job.host_path(&path()), error);
            job.problem(&path(), ProblemKind::Attribute, error, None).map(|()| false)
        }
    };
    // Asking costs less than setting, and sees what the umask, a setgid directory or a default ACL has
    // made of the entry. But fakeroot calls a file root's only until it first records anything for it.
    let present = (!sys::is_interposed()).then(|| target.stat().ok()).flatten();

    // The owner comes first, because changing it clears capabilities and set-id bits.
    let owner = (header.uid, header.gid);
    let has_owner = if job.user.0 == 0 {
        present.is_some_and(|it| (it.st_uid, it.st_gid) == owner)
            || check("set the owner of", target.chown(header.uid, header.gid))?
    } else {
        done.owners_not_restored += u64::from(owner != job.user);
        false
    };
    if metadata.has_xattrs() && !job.settings.skip_xattrs {
        restore_xattrs(job, target, metadata, path)?;
    }
    if !metadata.is_symlink() {
        let wanted = if has_owner { header.permissions } else { header.permissions & !SET_ID_BITS };
        done.set_id_bits_dropped += u64::from(wanted != header.permissions);
        if present.is_none_or(|it| it.st_mode & 0o7777 != wanted.into()) {
            check("set the mode of", target.chmod(wanted))?;
        }
    }
    check("set the time of", target.set_time(job.settings.mtime.unwrap_or(header.mtime))).map(drop)
}

fn restore_xattrs(
    job: &Job<'_>,
    target: Target<'_>,
    metadata: &Metadata,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let mut cost = job.image.metadata_budget();
    let stored = |index| job.image.stored_xattr_set(index, &mut cost);
    let xattrs = metadata.xattr_index.map_or(Ok(Vec::new()), stored);
    job.spend(cost.spent())?;
    let xattrs = match xattrs {
        Ok(xattrs) => xattrs,
        Err(error) => return job.problem(&path(), ProblemKind::Damaged, error, None),
    };
    let host_path = || job.host_path(&path());
    let set = |xattr: &Xattr| match xattr.is_foreign() {
        true => Err(io::Error::other("its namespace is unknown")),
        false => target.set_xattr(xattr, &host_path),
    };
    for xattr in xattrs {
        let name = xattr.shown_name();
        if job.settings.xattr_filter.as_ref().is_none_or(|keep| keep(&name))
            && let Err(cause) = set(&xattr)
        {
            let named = format!("{}: {cause}", name.escape_ascii());
            let cause = io::Error::new(cause.kind(), named);
            let error = BackhandError::host("set an xattr of", host_path(), cause);
            job.problem(&path(), ProblemKind::Xattr, error, Some(name))?;
        }
    }
    Ok(())
}

impl Target<'_> {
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
                let (uid, gid) = (Some(Uid::from_raw(uid)), Some(Gid::from_raw(gid)));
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
