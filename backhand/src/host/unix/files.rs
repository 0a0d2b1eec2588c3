//! Reading and writing regular files.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{Access, CWD, OFlags};
use rustix::process::{Resource, getrlimit};

pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub(crate) fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Does not wait for a writer if the file has become a named pipe.
pub(crate) fn open_source(path: &Path) -> io::Result<File> {
    super::paths::open_at(CWD, path.as_os_str().as_encoded_bytes(), OFlags::NONBLOCK)
        .map(File::from)
}

/// Any file may have holes.
pub(crate) fn allow_holes(_: &File, _: bool) {}

/// The parts that are not holes, if the host tells.
#[cfg(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple"))]
pub(crate) fn data_ranges(file: &File, size: u64) -> Option<Vec<Range<u64>>> {
    use rustix::fs::{SeekFrom, seek};

    let mut ranges = Vec::new();
    let mut end = 0;
    while end < size {
        let start = match seek(file, SeekFrom::Data(end)) {
            Err(rustix::io::Errno::NXIO) => break,
            other => other.ok()?,
        };
        end = seek(file, SeekFrom::Hole(start)).ok().filter(|hole| *hole > end)?;
        ranges.push(start..end);
    }
    Some(ranges)
}

#[cfg(not(any(target_os = "linux", target_os = "freebsd", target_vendor = "apple")))]
pub(crate) fn data_ranges(_: &File, _: u64) -> Option<Vec<Range<u64>>> {
    None
}

/// Half of the free space, since the real output may go to the same disk. It also stays within
/// `ulimit -f`, passing which would end the process.
pub(crate) fn spare_room(file: &File) -> u64 {
    let space = rustix::fs::fstatvfs(file);
    let free = space.map_or(u64::MAX, |it| it.f_bavail.saturating_mul(it.f_frsize));
    (free / 2).min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX))
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

pub(crate) fn set_directory_time(path: &Path, time: SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(time)
}

pub(crate) fn is_writable(directory: &Path) -> bool {
    rustix::fs::access(directory, Access::WRITE_OK).is_ok()
}

/// Whether its mode keeps us from reading a file, or from listing and entering a directory.
#[cfg(feature = "tools")]
pub(crate) fn is_closed(path: &Path, is_dir: bool) -> bool {
    let needed = if is_dir { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
    rustix::fs::access(path, needed) == Err(rustix::io::Errno::ACCESS)
}
