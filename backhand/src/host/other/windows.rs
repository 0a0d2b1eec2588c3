//! The calls that the standard library does not make in the same way everywhere.

#![allow(unsafe_code, reason = "binds the Windows API")]

use std::fs::File;
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Storage::FileSystem as api;
use windows_sys::Win32::System::IO::{DeviceIoControl, OVERLAPPED};
use windows_sys::Win32::System::Ioctl::FSCTL_SET_SPARSE;

use crate::host::status::HostId;

fn checked(outcome: i32) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// It moves the file's position.
pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub(super) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

/// The "backup" flag is what lets a directory be opened at all.
fn opening(access: u32, follows: bool) -> std::fs::OpenOptions {
    let link_itself = if follows { 0 } else { api::FILE_FLAG_OPEN_REPARSE_POINT };
    let mut options = File::options();
    options.access_mode(access).custom_flags(api::FILE_FLAG_BACKUP_SEMANTICS | link_itself);
    options
}

/// Opens any entry, to ask about it.
pub(super) fn open_for_status(path: &Path, follows: bool) -> io::Result<File> {
    opening(api::FILE_READ_ATTRIBUTES, follows).open(path)
}

pub(super) fn open_for_times(path: &Path) -> io::Result<File> {
    opening(api::FILE_WRITE_ATTRIBUTES, true).open(path)
}

/// While this is open, nobody can rename or remove the directory, and so put a link in its place.
pub(super) fn pin_directory(path: &Path, follows: bool) -> io::Result<File> {
    let shared = api::FILE_SHARE_READ | api::FILE_SHARE_WRITE;
    opening(api::FILE_LIST_DIRECTORY, follows).share_mode(shared).open(path)
}

/// False for a pipe, the console and `NUL`.
pub(super) fn is_on_disk(file: &File) -> bool {
    // SAFETY: the handle is open.
    unsafe { api::GetFileType(file.as_raw_handle()) == api::FILE_TYPE_DISK }
}

/// Its volume and index, and how many names it has.
pub(super) fn identity(file: &File) -> Option<(HostId, u64)> {
    let mut found = api::BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the struct outlives the call.
    checked(unsafe { api::GetFileInformationByHandle(file.as_raw_handle(), &mut found) }).ok()?;
    let index = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
    // Some network filesystems give every file the index 0.
    let id = (found.dwVolumeSerialNumber.into(), index);
    (index != 0).then_some((id, found.nNumberOfLinks.into()))
}

pub(super) fn set_sparse(file: &File, is_sparse: bool) -> io::Result<()> {
    let input = (&raw const is_sparse).cast();
    let mut returned = 0;
    // SAFETY: the input is the one byte that this request takes, there is no output, and the
    // handle is open and not asynchronous.
    checked(unsafe {
        let handle = file.as_raw_handle();
        DeviceIoControl(
            handle,
            FSCTL_SET_SPARSE,
            input,
            1,
            null_mut(),
            0,
            &mut returned,
            null_mut(),
        )
    })
}

/// A lock keeps even readers out, so it covers one byte far beyond the end.
pub(super) fn set_lock(file: &File, is_held: bool) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = u32::MAX >> 2;
    let handle = file.as_raw_handle();
    // SAFETY: the handle is open and not asynchronous, so each call is over when it returns.
    checked(unsafe {
        match is_held {
            true => api::LockFileEx(handle, api::LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &mut place),
            false => api::UnlockFileEx(handle, 0, 1, 0, &mut place),
        }
    })
}

pub(super) fn stdout() -> io::Result<File> {
    io::stdout().as_handle().try_clone_to_owned().map(File::from)
}

pub(super) fn process_id() -> u32 {
    std::process::id()
}

#[cfg(feature = "tools")]
pub(super) fn shell(line: &str) -> std::process::Command {
    use std::os::windows::process::CommandExt;

    let mut command = std::process::Command::new("cmd");
    // With /S, cmd takes away the outer quotes and leaves all others.
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}
