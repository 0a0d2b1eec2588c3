//! The host's users and groups.

use crate::error::{BackhandError, Result};
use crate::host::process::{gid_of, uid_of};

/// A number, or the name of a user of the host.
///
/// # Errors
///
/// If it is neither.
pub fn parse_user(text: &str) -> Result<u32> {
    let uid = text.parse().ok().or_else(|| uid_of(text));
    uid.ok_or_else(|| {
        BackhandError::invalid(format!(
            "'{text}' is neither a 32-bit uid nor a user of this machine"
        ))
    })
}

/// A number, or the name of a group of the host.
///
/// # Errors
///
/// If it is neither.
pub fn parse_group(text: &str) -> Result<u32> {
    let gid = text.parse().ok().or_else(|| gid_of(text));
    gid.ok_or_else(|| {
        BackhandError::invalid(format!(
            "'{text}' is neither a 32-bit gid nor a group of this machine"
        ))
    })
}
