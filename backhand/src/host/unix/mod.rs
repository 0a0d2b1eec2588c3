//! Linux, macOS and their kin.
//!
//! Build systems run us under fakeroot or pseudo, which pretend that the user is root by standing in
//! for libc's functions. So every call that reads or sets an attribute has to go through libc;
//! `clippy.toml` bans the ones that do not.

pub(super) mod directory;
pub(crate) mod files;
pub(super) mod handle;
mod interposed;
mod libc_calls;
pub(crate) mod outputs;
mod paths;
pub(crate) mod process;
mod status;
mod unfaked;
mod xattrs;
