//! Linux, macOS and their kin.

#![allow(unsafe_code, reason = "installs signal handlers")]

use std::ffi::{OsStr, OsString};
use std::fs::{File, FileType, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use libc::{c_int, sighandler_t};
use nix::unistd::{Group, User};
use rustix::fs::Stat;

use super::FileFacts;

impl FileFacts {
    pub fn of(file: impl AsFd) -> Option<Self> {
        rustix::fs::fstat(file).ok().map(Self::from_stat)
    }

    pub fn at(path: &Path) -> Option<Self> {
        rustix::fs::stat(path).ok().map(Self::from_stat)
    }

    #[allow(clippy::unnecessary_cast, reason = "the widths of the fields vary by platform")]
    fn from_stat(found: Stat) -> Self {
        Self {
            id: Some((found.st_dev as u64, found.st_ino as u64)),
            is_regular: rustix::fs::FileType::from_raw_mode(found.st_mode).is_file(),
        }
    }
}

pub fn is_block_device(file_type: FileType) -> bool {
    file_type.is_block_device()
}

/// Whether it can be read at any position, and has not been read from.
pub fn is_at_its_start(mut file: &File) -> bool {
    file.stream_position().is_ok_and(|position| position == 0)
}

pub fn stdin_as_file() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// Passes by the buffer of a standard stream, and comes back when a signal arrives.
pub fn write_unbuffered(stream: &mut (impl Write + AsFd), bytes: &[u8]) -> io::Result<usize> {
    Ok(rustix::io::write(stream, bytes)?)
}

/// Refuses a symbolic link, which another user may have put there.
pub fn open_log(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)
}

pub fn part_of_word(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

pub fn user_name(uid: u32) -> Option<String> {
    Some(User::from_uid(uid.into()).ok()??.name)
}

pub fn group_name(gid: u32) -> Option<String> {
    Some(Group::from_gid(gid.into()).ok()??.name)
}

/// The signals that end a process, but for those that report a fault in it.
pub fn fatal_signals() -> impl Iterator<Item = c_int> {
    use libc::*;
    let everywhere = [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGVTALRM,
        SIGPROF, SIGABRT,
    ];
    #[cfg(target_os = "linux")]
    return everywhere.into_iter().chain([SIGIO, SIGPWR]).chain(SIGRTMIN()..=SIGRTMAX());
    #[cfg(not(target_os = "linux"))]
    everywhere.into_iter()
}

/// Gives `signal` the handler `new` if it has `old`, and tells whether it had.
pub fn exchange_handler(signal: c_int, old: sighandler_t, new: sighandler_t) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, which outlives both calls. Our one handler touches only
    // atomics. Without SA_RESTART, a write that waits on a full pipe gets to see the signal.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, std::ptr::null(), &mut action) != 0 || action.sa_sigaction != old
        {
            return false;
        }
        (action.sa_sigaction, action.sa_flags) = (new, 0);
        libc::sigaction(signal, &action, std::ptr::null_mut()) == 0
    }
}
