//! All that is particular to an operating system, apart from the FUSE mount.
//!
//! `unix` and `other` offer the same items. `other` is what the standard library can do anywhere,
//! with a few calls of Windows. Where there are no files at all, as in a browser, its calls fail.

mod entry;
pub(crate) mod names;
#[cfg(not(unix))]
mod other;
mod status;
#[cfg(unix)]
mod unix;
#[cfg(not(target_os = "linux"))]
mod without_linux;

#[cfg(not(unix))]
use other as system;
#[cfg(unix)]
use unix as system;

pub(crate) use entry::{CallersFile, OwnerAndMode, Refusal};
pub(crate) use status::{ChangeStamp, FileStatus, FileVersion, HostId};
pub(crate) use system::directory::{Directory, HostEntry};
pub(crate) use system::handle::EntryHandle;
pub(crate) use system::{files, outputs, process};

/// Whether the host's files have modes and owners, and may be links, devices and pipes.
pub(crate) const HAS_UNIX_FILES: bool = cfg!(unix);

/// Whether the system's own filesystem takes names that differ only in case for one.
pub(crate) const USUALLY_IGNORES_CASE: bool = cfg!(any(windows, target_vendor = "apple"));

/// WebAssembly has no place for them, so there all stays in memory.
pub(crate) const HAS_TEMPORARY_FILES: bool = !cfg!(target_family = "wasm");

/// In a browser, asking for the time panics.
pub(crate) const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// The system's directory for temporary files. The standard library panics where there is none.
pub(crate) fn temporary_directory() -> std::path::PathBuf {
    if HAS_TEMPORARY_FILES { std::env::temp_dir() } else { ".".into() }
}

/// Whole seconds since 1970, where there is a clock.
pub(crate) fn seconds_now() -> Option<u64> {
    let now = HAS_CLOCK.then(std::time::SystemTime::now)?;
    Some(now.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs())
}
