//! The host's users and groups.

use nix::unistd::{Group, User};

use crate::error::{BackhandError, Result};

pub(crate) fn uid_of(name: &str) -> Option<u32> {
    Some(User::from_name(name).ok()??.uid.as_raw())
}

pub(crate) fn gid_of(name: &str) -> Option<u32> {
    Some(Group::from_name(name).ok()??.gid.as_raw())
}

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

/// The uid and gid of this process.
pub(crate) fn current() -> (u32, u32) {
    (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw())
}
