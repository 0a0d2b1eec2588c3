//! A file that is written beside its destination, and then takes its name.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempPath;

use super::target::directory_of;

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
    // pseudo's database cannot follow a nameless file to its name, and then aborts the build.
    #[cfg(target_os = "linux")]
    if !crate::sys::is_interposed() {
        use rustix::fs::{Mode, OFlags};
        use std::os::fd::AsFd;
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        // Only a path in `/proc` lets an ordinary user give such a file a name.
        if let Ok(file) = rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666))
            && crate::sys::path_of_handle(file.as_fd()).is_some()
        {
            return Ok((file.into(), TemporaryName(None)));
        }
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
        name.persist(path).map_err(io::Error::from)
    }
}

#[cfg(target_os = "linux")]
fn link_nameless(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::fd::AsFd;
    let through = crate::sys::path_of_handle(file.as_fd()).ok_or(ErrorKind::Unsupported)?;
    Ok(linkat(CWD, through, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link_nameless(_: &File, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
