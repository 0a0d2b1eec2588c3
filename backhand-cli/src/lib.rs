//! The commands behind the binaries. Nothing here is a promised API: use the `backhand` crate.
//!
//! Each command is a module with a `run` that takes the arguments after the program's name.
#![doc(hidden)]

#[cfg(not(any(feature = "c-codecs", feature = "pure-rust")))]
compile_error!("backhand-cli needs the feature `c-codecs` or `pure-rust`");

mod arguments;

pub mod edit;
pub mod failure;
pub mod flags;
mod host;
mod input;
mod interrupt;
pub mod mksquashfs;
#[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
mod mount;
mod output_file;
pub mod sqfscat;
pub mod subcommands;
mod terminal;
pub mod unsquashfs;
mod values;
