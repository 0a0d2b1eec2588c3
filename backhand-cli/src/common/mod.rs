//! What every command needs: reading users' values and files, and talking to the terminal.

pub mod arguments;
pub mod decompress;
pub mod escape;
pub mod failure;
pub mod image;
pub mod interrupt;
pub mod lines;
pub mod logging;
pub mod numbers;
pub mod output;
pub mod output_file;
pub mod pattern;
pub mod posix_regex;
pub mod progress;
pub mod threads;
pub mod time;
pub mod wildcard;
pub mod xattrs;

pub use failure::{Context, Failure, Result, Statuses, notice, run_command};
