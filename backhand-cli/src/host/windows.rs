//! Windows.

#![allow(unsafe_code, reason = "installs signal handlers")]

use std::ffi::OsString;
use std::fs::{File, FileType, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::windows::io::AsHandle;
use std::path::Path;

use libc::{c_int, sighandler_t};
use winapi_util::file::{information, typ};

use super::FileFacts;

/// Ctrl-Break, or the closing of the console.
const SIGBREAK: c_int = 21;

impl FileFacts {
    pub fn of(file: impl AsHandle) -> Option<Self> {
        let file = File::from(file.as_handle().try_clone_to_owned().ok()?);
        let is_regular = typ(&file).ok()?.is_disk();
        // Some network filesystems give every file the index 0.
        let found = information(&file).ok().filter(|it| is_regular && it.file_index() != 0);
        Some(Self { id: found.map(|it| (it.volume_serial_number(), it.file_index())), is_regular })
    }

    pub fn at(path: &Path) -> Option<Self> {
        Self::of(File::open(path).ok()?)
    }
}

pub fn is_block_device(_: FileType) -> bool {
    false
}

/// Whether it can be read at any position, and has not been read from. A pipe tells a position too.
pub fn is_at_its_start(mut file: &File) -> bool {
    FileFacts::of(file).is_some_and(|it| it.is_regular)
        && file.stream_position().is_ok_and(|position| position == 0)
}

pub fn stdin_as_file() -> io::Result<File> {
    io::stdin().as_handle().try_clone_to_owned().map(File::from)
}

/// Goes through the standard library, which turns UTF-8 into what a console takes.
pub fn write_unbuffered(stream: &mut impl Write, bytes: &[u8]) -> io::Result<usize> {
    stream.write_all(bytes).and_then(|()| stream.flush()).map(|()| bytes.len())
}

pub fn open_log(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

pub fn part_of_word(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Root is the one name that every image agrees on.
pub fn user_name(uid: u32) -> Option<String> {
    (uid == 0).then(|| "root".into())
}

pub fn group_name(gid: u32) -> Option<String> {
    user_name(gid)
}

/// The C runtime turns the console's events into these.
pub fn fatal_signals() -> impl Iterator<Item = c_int> {
    [libc::SIGINT, SIGBREAK].into_iter()
}

/// Gives `signal` the handler `new`. We inherit none, so it had `old`, or the default after an event.
pub fn exchange_handler(signal: c_int, _old: sighandler_t, new: sighandler_t) -> bool {
    // SAFETY: our one handler touches only atomics.
    unsafe { libc::signal(signal, new) != libc::SIG_ERR as sighandler_t }
}
