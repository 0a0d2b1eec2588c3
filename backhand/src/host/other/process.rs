//! This process. The users of the machine mean nothing to an image.

use super::native;

pub(crate) fn effective_user() -> Option<(u32, u32)> {
    None
}

pub(crate) fn max_open_files() -> Option<u64> {
    None
}

pub(crate) fn id() -> u32 {
    native::process_id()
}

#[cfg(feature = "tools")]
pub(crate) fn real_user() -> (u32, u32) {
    (0, 0)
}

/// Root is the one name that every image agrees on.
#[cfg(feature = "tools")]
pub(crate) fn uid_of(name: &str) -> Option<u32> {
    (name == "root").then_some(0)
}

#[cfg(feature = "tools")]
pub(crate) fn gid_of(name: &str) -> Option<u32> {
    uid_of(name)
}

/// What runs a command line.
#[cfg(feature = "tools")]
pub(crate) fn shell(line: &[u8]) -> std::process::Command {
    native::shell(&String::from_utf8_lossy(line))
}
