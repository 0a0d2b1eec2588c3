//! Reading and writing regular files.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use super::native;

pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    native::read_at(file, buffer, offset)
}

pub(crate) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut written = 0;
    while written < bytes.len() {
        match native::write_at(file, &bytes[written..], offset + written as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            len => written += len,
        }
    }
    Ok(())
}

pub(crate) fn open_source(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Unless it is told, Windows fills with zeros whatever a write skips. FAT always does.
pub(crate) fn allow_holes(file: &File, is_allowed: bool) {
    let _ = native::set_sparse(file, is_allowed);
}

pub(crate) fn data_ranges(_: &File, _: u64) -> Option<Vec<Range<u64>>> {
    None
}

pub(crate) fn spare_room(_: &File) -> u64 {
    u64::MAX
}

pub(crate) fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub(crate) fn set_directory_time(path: &Path, time: SystemTime) -> io::Result<()> {
    native::open_for_times(path)?.set_modified(time)
}

pub(crate) fn is_writable(_: &Path) -> bool {
    true
}

#[cfg(feature = "tools")]
pub(crate) fn is_closed(_: &Path, _: bool) -> bool {
    false
}
