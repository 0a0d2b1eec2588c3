//! An image that is written only to be looked at.

use crate::container::RebuildContext;
use crate::error::Result;
use crate::pack::ImageSink;
use crate::source::{Region, Scratch};

/// Returns what `write` wrote, and what it returned.
pub(super) fn to_scratch<T>(
    context: &RebuildContext<'_>,
    write: impl FnOnce(ImageSink<'_>) -> Result<T>,
) -> Result<(Region<'static>, T)> {
    let mut scratch = Scratch::new(context.scratch_directory);
    let outcome = write(ImageSink::Seekable(&mut scratch, 0))?;
    Ok((scratch.into_region()?, outcome))
}
