//! The progress and the outcome of a write.

/// What a write has done so far, or did in all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteStats {
    /// The length of all files, each inode counted once.
    pub total_bytes: u64,
    /// The part of it that has been dealt with.
    pub done_bytes: u64,
    /// Data and fragment blocks that were copied as stored, from the original image or another.
    pub blocks_copied: u64,
    /// Data and fragment blocks that were made anew.
    pub blocks_encoded: u64,
    /// Files that share all their content with an earlier one, among those made anew.
    pub duplicate_files: u64,
    /// The length of the inode table before compression.
    pub inode_bytes: u64,
    /// The length of the directory table before compression.
    pub directory_bytes: u64,
    /// The default [limit](crate::Limits) that reading the image would pass, if there is one.
    pub exceeded_limit: Option<&'static str>,
    /// Why nothing was taken from the [reusable image](crate::FilesystemWriter::set_reusable_image), if
    /// it does not suit the settings.
    pub reuse_refused: Option<&'static str>,
    /// Blocks that were compressed harder to [fit](crate::Firmware::fit). They count above too.
    pub blocks_shrunk: u64,
}

pub(crate) type ProgressCallback<'c> = dyn FnMut(&WriteStats) + Send + 'c;
