//! Owner, xattrs, mode and time, with no system call that would change nothing.

use std::os::fd::BorrowedFd;

use rustix::fs::{self, AtFlags, Gid, Mode, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::job::Job;
use super::{ExtractReport, ProblemKind};
use crate::error::{BackhandError, Result};
use crate::model::{Metadata, Xattr};

const SET_ID_BITS: u16 = 0o6000;

/// What the process gives to the entries that it creates.
pub(super) struct Identity {
    uid: u32,
    gid: u32,
    /// Unknown where it cannot be read without changing it for every thread.
    umask: Option<u16>,
}

impl Identity {
    pub fn current() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let umask = status.lines().find_map(|line| line.strip_prefix("Umask:"));
        Self {
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
            umask: umask.and_then(|digits| u16::from_str_radix(digits.trim(), 8).ok()),
        }
    }

    /// Whether nothing about the directory, such as a setgid bit or a default ACL, alters what its
    /// new entries get.
    pub fn finds_plain(&self, directory: BorrowedFd<'_>) -> bool {
        self.umask.is_some()
            && !has_default_acl(directory)
            && fs::fstat(directory).is_ok_and(|it| {
                (it.st_uid, it.st_gid) == (self.uid, self.gid) && it.st_mode & 0o2000 == 0
            })
    }
}

pub(super) fn mode(bits: u16) -> Mode {
    Mode::from_raw_mode(bits.into())
}

/// The mode to create an entry with: its own where that is safe and leaves room for the rest.
pub(super) fn creation_mode(metadata: &Metadata) -> u16 {
    let own = metadata.header.permissions & 0o777;
    if metadata.is_dir() {
        // Nobody else may put a link into it while we work.
        own & !0o022 | 0o700
    } else if metadata.has_xattrs() {
        own | 0o200
    } else {
        own
    }
}

#[derive(Clone, Copy)]
pub(super) enum Target<'t> {
    Open(BorrowedFd<'t>),
    /// A link or a special file, which cannot be opened: its directory and its name.
    Named(BorrowedFd<'t>, &'t [u8]),
}

/// Gives a new entry its attributes. `is_plain` says that it has the process's owner and its
/// [`creation_mode`] less the umask. `path` is asked for only when there is a problem.
pub(super) fn restore(
    job: &Job<'_>,
    done: &mut ExtractReport,
    target: Target<'_>,
    metadata: &Metadata,
    is_plain: bool,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let (header, identity) = (metadata.header, &job.identity);
    let check = |action, outcome: rustix::io::Result<()>| match outcome {
        Ok(()) => Ok(true),
        Err(errno) => {
            let error = BackhandError::host(action, job.host_path(&path()), errno);
            job.problem(&path(), ProblemKind::Attribute, error, None).map(|()| false)
        }
    };

    // The owner comes first, because changing it clears capabilities and set-id bits.
    let is_ours = (header.uid, header.gid) == (identity.uid, identity.gid);
    let has_owner = if identity.uid == 0 {
        is_ours && is_plain || check("set the owner of", target.chown(header.uid, header.gid))?
    } else {
        done.owners_not_restored += u64::from(!is_ours);
        false
    };
    if metadata.has_xattrs() && !job.settings.skip_xattrs {
        restore_xattrs(job, target, metadata, path)?;
    }
    if !metadata.is_symlink() {
        let wanted = if has_owner { header.permissions } else { header.permissions & !SET_ID_BITS };
        done.set_id_bits_dropped += u64::from(wanted != header.permissions);
        let present =
            identity.umask.filter(|_| is_plain).map(|umask| creation_mode(metadata) & !umask);
        if present != Some(wanted) {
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
    let xattrs = job.image.xattrs_within(metadata, &mut cost);
    job.spend(cost.spent())?;
    let xattrs = match xattrs {
        Ok(xattrs) => xattrs,
        Err(error) => return job.problem(&path(), ProblemKind::Damaged, error, None),
    };
    for xattr in xattrs {
        if job.settings.xattr_filter.as_ref().is_none_or(|keep| keep(&xattr.name))
            && let Err(errno) = target.set_xattr(&xattr)
        {
            let cause = std::io::Error::from(errno);
            let named = format!("{}: {cause}", xattr.name.escape_ascii());
            let cause = std::io::Error::new(cause.kind(), named);
            let error = BackhandError::host("set an xattr of", job.host_path(&path()), cause);
            job.problem(&path(), ProblemKind::Xattr, error, Some(xattr.name))?;
        }
    }
    Ok(())
}

impl Target<'_> {
    fn chown(self, uid: u32, gid: u32) -> rustix::io::Result<()> {
        // To the system call, all ones means "leave as it is".
        if uid == u32::MAX || gid == u32::MAX {
            return Err(Errno::INVAL);
        }
        let (uid, gid) = (Some(Uid::from_raw(uid)), Some(Gid::from_raw(gid)));
        match self {
            Self::Open(file) => fs::fchown(file, uid, gid),
            Self::Named(parent, name) => {
                fs::chownat(parent, name, uid, gid, AtFlags::SYMLINK_NOFOLLOW)
            }
        }
    }

    fn chmod(self, bits: u16) -> rustix::io::Result<()> {
        match self {
            Self::Open(file) => fs::fchmod(file, mode(bits)),
            Self::Named(parent, name) => fs::chmodat(parent, name, mode(bits), AtFlags::empty()),
        }
    }

    fn set_time(self, seconds: u32) -> rustix::io::Result<()> {
        let time = Timespec { tv_sec: seconds.into(), tv_nsec: 0 };
        let times = Timestamps { last_access: time, last_modification: time };
        match self {
            Self::Open(file) => fs::futimens(file, &times),
            Self::Named(parent, name) => {
                fs::utimensat(parent, name, &times, AtFlags::SYMLINK_NOFOLLOW)
            }
        }
    }

    #[cfg(target_os = "linux")]
    fn set_xattr(self, Xattr { name, value }: &Xattr) -> rustix::io::Result<()> {
        let flags = fs::XattrFlags::empty();
        match self {
            Self::Open(file) => fs::fsetxattr(file, &name[..], value, flags),
            Self::Named(parent, entry) => {
                let through =
                    format!("/proc/self/fd/{}/", std::os::fd::AsRawFd::as_raw_fd(&parent));
                fs::lsetxattr([through.as_bytes(), entry].concat(), &name[..], value, flags)
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn set_xattr(self, _: &Xattr) -> rustix::io::Result<()> {
        Err(Errno::NOTSUP)
    }
}

#[cfg(target_os = "linux")]
fn has_default_acl(directory: BorrowedFd<'_>) -> bool {
    fs::fgetxattr(directory, "system.posix_acl_default", &mut [0u8; 0]).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn has_default_acl(_: BorrowedFd<'_>) -> bool {
    true
}
