//! The difference between two images as a directory, which also applies to a later release of the
//! first. `docs/change-sets.md` defines the format.

mod body;
mod conflicts;
mod directory;
mod file_names;
mod guarded;
mod inode;
mod parse;
mod patch_file;
mod plan;
mod rebase;
mod save;
mod statement;
mod stored_digests;

pub use directory::ChangeSet;
