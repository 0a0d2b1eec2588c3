//! The commands behind the binaries. Nothing here is a promised API: use the `backhand` crate.
//!
//! Each command is a module with a `run` that takes the arguments after the program's name.
#![doc(hidden)]

pub mod common;
pub mod edit;
pub mod flags;
pub mod mksquashfs;
pub mod sqfscat;
pub mod subcommands;
pub mod unsquashfs;
