//! A directory that is filled whole or not at all.

use std::fs;
use std::io;
use std::path::Path;

use crate::error::{BackhandError, Result};

/// Lets `fill` work in `directory`, which must be empty or missing. `members` are the names that it
/// may make there, and the first is made for it, as a directory. If it fails, all is as it was.
/// Errors say that one cannot `action` the directory.
pub(crate) fn fill_new_directory<T>(
    directory: &Path,
    action: &'static str,
    members: &[&str],
    fill: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let made =
        claim(directory, members[0]).map_err(|it| BackhandError::host(action, directory, it))?;
    fill().inspect_err(|_| {
        // The first error is the one to report.
        for member in members.iter().map(|name| directory.join(name)) {
            let _ = fs::remove_dir_all(&member).or_else(|_| fs::remove_file(&member));
        }
        let _ = directory.ancestors().take(made).try_for_each(fs::remove_dir);
    })
}

/// Takes `directory` for this run. Returns how many directories had to be made, parents included.
fn claim(directory: &Path, first_member: &str) -> io::Result<usize> {
    let is_missing =
        |path: &&Path| !path.as_os_str().is_empty() && path.symlink_metadata().is_err();
    let missing = directory.ancestors().take_while(is_missing).count();
    fs::create_dir_all(directory)?;
    if fs::read_dir(directory)?.next().is_some() {
        return Err(io::ErrorKind::DirectoryNotEmpty.into());
    }
    // Of two runs at once, only one can make this, so neither removes the other's work.
    fs::create_dir(directory.join(first_member)).map(|()| missing)
}
