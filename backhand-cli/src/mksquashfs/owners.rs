//! The host's users and groups.

use nix::unistd::{Group, User};

pub fn uid_of(name: &str) -> Option<u32> {
    Some(User::from_name(name).ok()??.uid.as_raw())
}

pub fn gid_of(name: &str) -> Option<u32> {
    Some(Group::from_name(name).ok()??.gid.as_raw())
}

/// A number, or the name of a user.
pub fn parse_user(text: &str) -> Result<u32, String> {
    let uid = text.parse().ok().or_else(|| uid_of(text));
    uid.ok_or_else(|| format!("'{text}' is neither a 32-bit uid nor a user of this machine"))
}

/// A number, or the name of a group.
pub fn parse_group(text: &str) -> Result<u32, String> {
    let gid = text.parse().ok().or_else(|| gid_of(text));
    gid.ok_or_else(|| format!("'{text}' is neither a 32-bit gid nor a group of this machine"))
}

/// The uid and gid of whoever runs the command.
pub fn current() -> (u32, u32) {
    (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw())
}
