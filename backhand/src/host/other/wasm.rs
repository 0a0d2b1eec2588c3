//! What `windows.rs` does, as far as the standard library alone can.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use crate::host::status::HostId;
use crate::sync::lock;

/// The position is shared between handles, so only one read or write may run at a time.
static TURN: Mutex<()> = Mutex::new(());

pub(super) fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let _turn = lock(&TURN);
    file.seek(SeekFrom::Start(offset))?;
    file.read(buffer)
}

pub(super) fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    let _turn = lock(&TURN);
    file.seek(SeekFrom::Start(offset))?;
    file.write(bytes)
}

pub(super) fn open_for_status(path: &Path, follows: bool) -> io::Result<File> {
    if !follows && path.is_symlink() {
        return Err(io::Error::new(ErrorKind::Unsupported, "it is a symbolic link"));
    }
    File::open(path)
}

pub(super) fn open_for_times(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub(super) fn pin_directory(path: &Path, follows: bool) -> io::Result<File> {
    open_for_status(path, follows)
}

pub(super) fn is_on_disk(_: &File) -> bool {
    true
}

pub(super) fn identity(_: &File) -> Option<(HostId, u64)> {
    None
}

pub(super) fn set_sparse(_: &File, _: bool) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub(super) fn set_lock(_: &File, _: bool) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub(super) fn stdout() -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

/// Asking would panic.
pub(super) fn process_id() -> u32 {
    0
}

/// Starting it fails, since there are no other processes.
#[cfg(feature = "tools")]
pub(super) fn shell(line: &str) -> std::process::Command {
    std::process::Command::new(line)
}
