//! What the commands themselves need of an operating system. Both files offer the same items.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// What tells an open file from others, and its sort.
pub struct FileFacts {
    /// As the library's `ImportEntry::host_id` has it.
    pub id: Option<(u64, u64)>,
    pub is_regular: bool,
}
