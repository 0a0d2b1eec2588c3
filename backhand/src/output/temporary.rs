//! A file that is written beside its destination, and then takes its name.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempPath;

use super::target::directory_of;
use crate::host::outputs::{self, link_nameless};

/// The name that a temporary file has meanwhile. On Linux it needs none, so that not even a kill
/// leaves anything behind.
#[derive(Debug)]
pub(super) struct TemporaryName(pub Option<TempPath>);

fn names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".backhand-");
    builder
}

/// Makes a file as the user would get it in `directory`, with the umask or a default ACL applied.
pub(super) fn create_in(directory: &Path) -> io::Result<(File, TemporaryName)> {
    if let Some(file) = outputs::create_nameless(directory) {
        return Ok((file, TemporaryName(None)));
    }
    let create = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    let (file, path) = names().make_in(directory, create)?.into_parts();
    Ok((file, TemporaryName(Some(path))))
}

impl TemporaryName {
    /// Gives `file` the name `path`. Fails with `AlreadyExists` if that is taken.
    pub fn claim(&mut self, file: &File, path: &Path) -> io::Result<()> {
        let Some(name) = &self.0 else { return link_nameless(file, path) };
        match std::fs::hard_link(name, path) {
            // FAT has no hard links.
            Err(error) if error.kind() != ErrorKind::AlreadyExists => self.replace(file, path),
            other => other,
        }
    }

    /// Gives `file` the name `path`, whatever has it now.
    pub fn replace(&mut self, file: &File, path: &Path) -> io::Result<()> {
        let name = match self.0.take() {
            Some(name) => name,
            // A link cannot replace a name, so a nameless file gets another one first.
            None => {
                names().make_in(directory_of(path), |it| link_nameless(file, it))?.into_temp_path()
            }
        };
        outputs::replace(name, path)
    }
}
