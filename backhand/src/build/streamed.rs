//! The streamed form of an image: a marker in place of the superblock, which comes last.

use std::fs::File;
use std::path::Path;

use crate::error::{BackhandError, Result};
use crate::escape::escape_path;
use crate::host::files;
use crate::image::OpenOptions;
use crate::output::Destination;
use crate::source::{ReadAt, read_exact_at};
use crate::text::Locate;

/// That of version 4, the only one that is streamed.
const SUPERBLOCK_LEN: usize = 96;

/// Makes a file that [`write_streamed`](crate::FilesystemWriter::write_streamed) has filled mountable,
/// as `mksquashfs -fix` does: the superblock moves from the end to the start. The image stays readable
/// if this is interrupted.
///
/// ```
/// # let scratch = tempfile::tempdir()?;
/// # let path = scratch.path().join("streamed.sqfs");
/// backhand::FilesystemWriter::default().write_streamed(std::fs::File::create(&path)?)?;
/// backhand::build::fix_streamed(&path)?;
/// assert!(!backhand::Image::open(&path)?.is_streamed());
/// # Ok::<(), backhand::BackhandError>(())
/// ```
///
/// # Errors
///
/// If the file cannot be read and written, or holds no streamed image.
pub fn fix_streamed(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let fix = || -> Result<()> {
        let _other_writers_wait = Destination::open(path)?.lock()?;
        let file = File::options().read(true).write(true).open(path)?;
        let image = OpenOptions::new().open_source(file.try_clone()?)?;
        if !image.is_streamed() {
            return Err(BackhandError::invalid(
                "it is not the output of -stream, or is fixed already",
            ));
        }
        let end = file.size()?.saturating_sub(SUPERBLOCK_LEN as u64);
        let mut superblock = [0; SUPERBLOCK_LEN];
        read_exact_at(&file, &mut superblock, end)?;
        files::write_all_at(&file, &superblock, image.offset())?;
        file.sync_data()?;
        Ok(file.set_len(end)?)
    };
    fix().located(escape_path(path))
}
