//! An image as a directory that an ordinary user can work in.
//!
//! `unpack` writes the files into a tree, and into a `manifest` what such a user cannot store
//! there: owners, devices, exact modes and xattrs. `pack` turns both back into an edit of the
//! original.
//!
//! A `chmod` or `rmdir` in the tree counts as an edit, but copying the directory or passing it
//! through git also changes modes and drops empty directories. `verdicts` tells the two apart, on
//! the evidence of `probes` and `checkout`.
//!
//! A portable directory also keeps links and modes out of the tree, and has `stored_names` for what Windows
//! cannot hold. `portable` undoes that.
//!
//! `comparable` turns such a directory, or any extracted tree, into an image for a diff.

mod checkout;
#[cfg(feature = "tools")]
mod comparable;
mod directory;
mod layout;
mod manifest;
mod originals;
mod pack;
mod parse;
mod portable;
mod probes;
mod stored_names;
mod unpack;
mod verdicts;
mod words;

#[cfg(feature = "tools")]
pub use comparable::{DirectoryImage, DirectoryOptions, DirectoryOrigin};
pub use directory::Unpacked;
pub use manifest::Manifest;
