//! What every host answers in the same terms.

use std::fs::File;

/// The owner and the permission bits that an entry has on the host.
#[derive(Clone, Copy)]
pub(crate) struct OwnerAndMode {
    pub owner: (u32, u32),
    pub mode: u16,
}

/// Why the host would not make an entry, where that is no fault of the disk.
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has privileged entries"))]
pub(crate) enum Refusal {
    NotPermitted,
    NotSupported,
}

/// A file that the caller has left open for us, as a path such as `/dev/fd/3` names it.
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has paths for descriptors"))]
pub(crate) struct CallersFile {
    /// It shares its position with the caller's.
    pub file: File,
    pub is_writable: bool,
    pub appends: bool,
    /// Whether it is standard output or standard error.
    pub is_standard: bool,
}
