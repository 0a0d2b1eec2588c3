//! This process, and the users of the machine.

use rustix::process::{self, Resource};

/// The uid and gid that new files get.
pub(crate) fn effective_user() -> Option<(u32, u32)> {
    Some((process::geteuid().as_raw(), process::getegid().as_raw()))
}

pub(crate) fn max_open_files() -> Option<u64> {
    process::getrlimit(Resource::Nofile).current
}

pub(crate) fn id() -> u32 {
    std::process::id()
}

#[cfg(feature = "tools")]
pub(crate) fn real_user() -> (u32, u32) {
    (process::getuid().as_raw(), process::getgid().as_raw())
}

#[cfg(feature = "tools")]
pub(crate) fn uid_of(name: &str) -> Option<u32> {
    Some(nix::unistd::User::from_name(name).ok()??.uid.as_raw())
}

#[cfg(feature = "tools")]
pub(crate) fn gid_of(name: &str) -> Option<u32> {
    Some(nix::unistd::Group::from_name(name).ok()??.gid.as_raw())
}

/// What runs a command line.
#[cfg(feature = "tools")]
pub(crate) fn shell(line: &[u8]) -> std::process::Command {
    let mut command = std::process::Command::new("/bin/sh");
    command.arg("-c").arg(&*crate::model::name::path_of(line));
    command
}
