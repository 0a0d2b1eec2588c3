//! The streamed form of an image: a marker in place of the superblock, which comes last.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use backhand::text::escape_path;
use backhand::{Destination, OpenOptions, ReadAt};

use crate::failure::{Context, Result};

const SUPERBLOCK_LEN: usize = 96;

/// `-fix`. The image stays readable if this is interrupted between its two steps.
pub fn fix(path: &Path) -> Result<()> {
    let fix = || -> Result<()> {
        let _other_writers_wait = Destination::open(path)?.lock()?;
        let file = File::options().read(true).write(true).open(path)?;
        let image = OpenOptions::new().open_source(file.try_clone()?)?;
        if !image.is_streamed() {
            return Err("it is not the output of -stream, or is fixed already".into());
        }
        let end = file.size()?.saturating_sub(SUPERBLOCK_LEN as u64);
        let mut superblock = [0; SUPERBLOCK_LEN];
        file.read_exact_at(&mut superblock, end)?;
        file.write_all_at(&superblock, image.offset())?;
        file.sync_data()?;
        Ok(file.set_len(end)?)
    };
    fix().context(escape_path(path))
}
