//! Putting a finished file in the place of another.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempPath;

use super::native;
use crate::host::entry::CallersFile;
pub(crate) use crate::host::without_linux::{create_nameless, link_nameless, reserve};

pub(crate) fn stdout() -> io::Result<File> {
    native::stdout()
}

pub(crate) fn callers_file(_: &Path) -> io::Result<Option<CallersFile>> {
    Ok(None)
}

pub(crate) fn appends(_: &File) -> io::Result<bool> {
    Ok(false)
}

pub(crate) fn is_mount_point(_: &File) -> bool {
    false
}

/// Waits for the lock that writers of a file take in turn, or gives it back.
pub(crate) fn set_lock(file: &File, is_held: bool) -> io::Result<()> {
    native::set_lock(file, is_held)
}

/// Gives a temporary file the name `path`, whatever has it now.
pub(crate) fn replace(mut temporary: TempPath, path: &Path) -> io::Result<()> {
    match fs::rename(&temporary, path) {
        // We hold the old file open. Only NTFS lets that be replaced, but any lets it be moved.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let aside = temporary.with_extension("old");
            fs::rename(path, &aside)?;
            fs::rename(&temporary, path).inspect_err(|_| _ = fs::rename(&aside, path))?;
            // It goes when its last handle is closed. The new file is in place either way.
            let _ = fs::remove_file(aside);
        }
        other => other?,
    }
    temporary.disable_cleanup(true);
    Ok(())
}

/// The new file has the rights that its directory hands down.
pub(crate) fn pass_on_rights(_: &File, _: &File) -> io::Result<()> {
    Ok(())
}

pub(crate) fn set_mode(_: &File, _: u32) -> io::Result<()> {
    Ok(())
}

/// Flushing a pipe would wait for its reader.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    if native::is_on_disk(file) { file.sync_all() } else { Ok(()) }
}
