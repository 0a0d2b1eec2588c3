//! The one way to write a file: whole or not at all, whatever the destination is.
//!
//! A [`Destination`] finds out what a path stands for, and an [`AtomicFile`] collects the bytes and
//! delivers them in the way that suits it.

mod atomic_file;
mod destination;
mod git_files;
mod held_file;
mod new_directory;
mod overwrite;
mod target;
mod temporary;

pub use atomic_file::AtomicFile;
pub use destination::Destination;
pub(crate) use git_files::{GIT_FILES, git_files, is_git_name};
pub(crate) use new_directory::fill_new_directory;
pub(crate) use target::overtaken;
