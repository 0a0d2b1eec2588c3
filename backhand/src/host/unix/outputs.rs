//! Putting a finished file in the place of another.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{OFlags, fcntl_getfl};
use tempfile::TempPath;

use super::interposed::is_interposed;
use super::libc_calls::{duplicate, set_write_lock};
use super::unfaked::has_same_rights;
pub(crate) use super::unfaked::is_mount_point;
use super::xattrs::XattrOwner;
use crate::host::entry::CallersFile;
use crate::host::status::FileStatus;
use crate::model::Xattr;

pub(crate) fn stdout() -> io::Result<File> {
    duplicate(1)
}

/// Uses the descriptor itself, which needs no `/proc` and no right to open its file anew.
pub(crate) fn callers_file(path: &Path) -> io::Result<Option<CallersFile>> {
    let Some(number) = descriptor_number(path) else { return Ok(None) };
    let file = duplicate(number)?;
    let flags = fcntl_getfl(&file)?;
    Ok(Some(CallersFile {
        file,
        is_writable: flags.intersects(OFlags::WRONLY | OFlags::RDWR),
        appends: flags.contains(OFlags::APPEND),
        is_standard: matches!(number, 1 | 2),
    }))
}

fn descriptor_number(path: &Path) -> Option<RawFd> {
    let own = format!("/proc/{}/fd", std::process::id());
    let directory = path.parent()?.to_str()?;
    let name = path.file_name()?.to_str()?;
    if directory == "/dev" {
        return (0..).zip(["stdin", "stdout", "stderr"]).find(|it| it.1 == name).map(|it| it.0);
    }
    name.parse().ok().filter(|_| ["/dev/fd", "/proc/self/fd", &own].contains(&directory))
}

/// Whether each write goes to the end, wherever the position is.
pub(crate) fn appends(file: &File) -> io::Result<bool> {
    Ok(fcntl_getfl(file)?.contains(OFlags::APPEND))
}

/// Waits for the lock that writers of a file take in turn, or gives it back.
pub(crate) fn set_lock(file: &File, is_held: bool) -> io::Result<()> {
    match set_write_lock(file, is_held) {
        // The write lock needs a writable descriptor, which a running program does not give.
        Err(error) if error.raw_os_error() == Some(libc::EBADF) => {
            if is_held {
                file.lock()
            } else {
                file.unlock()
            }
        }
        other => other,
    }
}

/// Gives a temporary file the name `path`, whatever has it now.
pub(crate) fn replace(temporary: TempPath, path: &Path) -> io::Result<()> {
    Ok(temporary.persist(path)?)
}

/// Gives `new` the owner, mode, ACL and other xattrs of `old`. After an error, `new` would not give
/// the same people the same rights, and so must not take its place.
pub(crate) fn pass_on_rights(old: &File, new: &File) -> io::Result<()> {
    const ACL: &[u8] = b"system.posix_acl_access";
    /// These vouch for the old content.
    const STALE: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

    let (uid, gid) = FileStatus::of(old)?.owner;
    if (uid, gid) != FileStatus::of(new)?.owner {
        fchown(new, Some(uid), Some(gid))?;
    }
    let xattrs = XattrOwner::Open(old.as_fd()).read()?;
    let owner = XattrOwner::Open(new.as_fd());
    // The directory's default ACL, or a security module, may have given it some already.
    let inherited = owner.read()?;
    if inherited.iter().any(|it| it.name == ACL) && xattrs.iter().all(|it| it.name != ACL) {
        owner.remove(ACL)?;
    }
    let is_needed = |it: &&Xattr| !STALE.contains(&&it.name[..]) && !inherited.contains(it);
    xattrs.iter().filter(is_needed).try_for_each(|xattr| owner.set(xattr))?;
    // Under fakeroot, all of that has only seemed to work.
    if is_interposed() && !has_same_rights(old, new) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    set_mode(new, FileStatus::of(old)?.mode)
}

pub(crate) fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    if FileStatus::of(file)?.mode != mode {
        file.set_permissions(PermissionsExt::from_mode(mode))?;
    }
    Ok(())
}

/// Pipes and character devices have nothing to flush.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        // macOS's answer for them.
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(()),
        other => other,
    }
}

#[cfg(target_os = "linux")]
pub(crate) use linux::{create_nameless, link_nameless, reserve};

#[cfg(target_os = "linux")]
mod linux {
    use rustix::fs::{AtFlags, CWD, FallocateFlags, Mode, fallocate, linkat};
    use rustix::io::Errno;

    use super::super::paths::path_of_handle;
    use super::*;

    /// A file in `directory` that can get a name later, if the filesystem offers that.
    pub(crate) fn create_nameless(directory: &Path) -> Option<File> {
        // pseudo's database cannot follow a nameless file to its name, and then aborts the build.
        if is_interposed() {
            return None;
        }
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666)).ok()?;
        // Only a path in `/proc` lets an ordinary user give such a file a name.
        path_of_handle(file.as_fd()).map(|_| file.into())
    }

    pub(crate) fn link_nameless(file: &File, path: &Path) -> io::Result<()> {
        let through = path_of_handle(file.as_fd()).ok_or(ErrorKind::Unsupported)?;
        Ok(linkat(CWD, through, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// Fails if the disk has no room for `len` bytes.
    pub(crate) fn reserve(file: &File, len: u64) -> io::Result<()> {
        match fallocate(file, FallocateFlags::KEEP_SIZE, 0, len) {
            Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(full.into()),
            // Not every filesystem can reserve.
            _ => Ok(()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) use crate::host::without_linux::{create_nameless, link_nameless, reserve};
