//! What is particular to Unix.
//!
//! Build systems run us under fakeroot or pseudo, which pretend that the user is root by standing in
//! for libc's functions. So every call that reads or sets an attribute has to go through libc;
//! `clippy.toml` bans the ones that do not.

mod interposed;
mod libc_calls;
mod paths;
mod unfaked;
mod xattrs;

pub(crate) use interposed::is_interposed;
pub(crate) use libc_calls::{chmod, chmod_at, duplicate, set_write_lock};
pub(crate) use paths::{is_too_long, open_at, path_of_handle};
pub(crate) use unfaked::{has_same_rights, is_mount_point};
pub(crate) use xattrs::XattrOwner;
