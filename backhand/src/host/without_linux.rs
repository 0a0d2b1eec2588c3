//! Doing without what only Linux offers to a file that is being written.

use std::fs::File;
use std::io;
use std::path::Path;

pub(crate) fn create_nameless(_: &Path) -> Option<File> {
    None
}

pub(crate) fn link_nameless(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn reserve(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}
