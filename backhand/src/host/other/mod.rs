//! Windows and WebAssembly, whose files have no modes, owners or xattrs.

pub(super) mod directory;
pub(crate) mod files;
pub(super) mod handle;
pub(crate) mod outputs;
pub(crate) mod process;
mod status;
#[cfg(not(windows))]
mod wasm;
#[cfg(windows)]
mod windows;

#[cfg(not(windows))]
use wasm as native;
#[cfg(windows)]
use windows as native;
