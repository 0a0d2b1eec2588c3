//! The calls that neither the standard library nor rustix makes through libc.

#![allow(unsafe_code, reason = "binds libc")]

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, RawFd};

use rustix::fs::{Dev, FileType, Mode};

fn checked(outcome: libc::c_int) -> io::Result<libc::c_int> {
    if outcome == -1 { Err(io::Error::last_os_error()) } else { Ok(outcome) }
}

pub(crate) fn chmod(file: BorrowedFd<'_>, mode: u16) -> io::Result<()> {
    // SAFETY: the call takes only integers, and the descriptor is open.
    checked(unsafe { libc::fchmod(file.as_raw_fd(), mode.into()) }).map(drop)
}

pub(crate) fn chmod_at(directory: BorrowedFd<'_>, name: &[u8], mode: u16) -> io::Result<()> {
    let name = CString::new(name)?;
    // SAFETY: the name ends in a NUL and outlives the call, and the descriptor is open.
    checked(unsafe { libc::fchmodat(directory.as_raw_fd(), name.as_ptr(), mode.into(), 0) })
        .map(drop)
}

#[cfg(not(target_vendor = "apple"))]
pub(crate) fn make_node_at(
    directory: BorrowedFd<'_>,
    name: &[u8],
    file_type: FileType,
    mode: Mode,
    device: Dev,
) -> io::Result<()> {
    Ok(rustix::fs::mknodat(directory, name, file_type, mode, device)?)
}

/// macOS makes a special file only by its path, so that is taken from the handle at the last moment.
#[cfg(target_vendor = "apple")]
pub(crate) fn make_node_at(
    directory: BorrowedFd<'_>,
    name: &[u8],
    file_type: FileType,
    mode: Mode,
    device: Dev,
) -> io::Result<()> {
    let path = CString::new([rustix::fs::getpath(directory)?.as_bytes(), name].join(&b'/'))?;
    // SAFETY: the path ends in a NUL and outlives the call.
    let outcome = unsafe {
        match file_type {
            FileType::Fifo => libc::mkfifo(path.as_ptr(), mode.bits()),
            FileType::Socket => return Err(rustix::io::Errno::NOTSUP.into()),
            _ => libc::mknod(path.as_ptr(), file_type.as_raw_mode() | mode.bits(), device),
        }
    };
    checked(outcome).map(drop)
}

/// A handle of our own on the descriptor that a path such as `/dev/fd/3` names.
pub(crate) fn duplicate(number: RawFd) -> io::Result<File> {
    // SAFETY: the call takes only integers, and fails if the descriptor is not open.
    let copy = checked(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// Waits for the lock that writers of a file take in turn, or gives it back.
///
/// It is not `flock`, because a script that runs us under `flock IMAGE` would then wait for itself.
/// It covers one byte far beyond the end, to stay clear of the locks that QEMU keeps on disk images.
#[cfg(target_os = "linux")]
pub(crate) fn set_write_lock(file: &File, is_held: bool) -> io::Result<()> {
    // SAFETY: all zeros is a valid value of this C struct, and the one that open file locks need.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = if is_held { libc::F_WRLCK } else { libc::F_UNLCK } as libc::c_short;
    range.l_start = libc::off_t::MAX - 1;
    range.l_len = 1;
    let call = |command, range: &mut libc::flock| {
        // SAFETY: the struct outlives the call, and the descriptor is open.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), command, std::ptr::from_mut(range)) })
    };
    if is_held {
        // A lock on the whole file is not one of ours. Its holder is likely waiting for us.
        let mut in_the_way = range;
        call(libc::F_OFD_GETLK, &mut in_the_way)?;
        if in_the_way.l_start != range.l_start {
            return Err(io::ErrorKind::Deadlock.into());
        }
    }
    call(libc::F_OFD_SETLKW, &mut range).map(drop)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn set_write_lock(file: &File, is_held: bool) -> io::Result<()> {
    if is_held { file.lock() } else { file.unlock() }
}
