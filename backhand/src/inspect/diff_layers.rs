//! What differs between two files outside their filesystems.

use super::difference::DiffStatus;
use crate::container::{LayerDifference, compare_stacks};
use crate::error::Result;
use crate::image::Image;

impl Image<'_> {
    /// Compares what surrounds this filesystem in its file with what surrounds `new`, from the outside
    /// in: the wrappers, their fields and other members, and the bytes that none of them describes.
    ///
    /// Lengths, padding, checksums and signatures that merely follow from another filesystem are no
    /// difference, so an edit that is written back into its file has none.
    ///
    /// # Errors
    ///
    /// If either file cannot be read or is cut short, or its members decode to more than the
    /// [limits](crate::Limits) allow.
    ///
    /// # Examples
    ///
    /// ```
    /// use backhand::{Image, container::LayerPartKind};
    ///
    /// # let filesystem = &include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs"))[..];
    /// let old = Image::from_bytes([b"old kernel", filesystem].concat())?;
    /// let new = Image::from_bytes([b"new kernel", filesystem].concat())?;
    /// assert_eq!(old.diff_layers(&new)?[0].part, LayerPartKind::Before);
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn diff_layers(&self, new: &Image<'_>) -> Result<Vec<LayerDifference>> {
        let _span = tracing::debug_span!("diff_layers").entered();
        let budget = self.limits().decoded(self.file().len().saturating_add(new.file().len()));
        compare_stacks(&self.stack()?, &new.stack()?, self.filesystem_signs(), budget)
    }
}

impl LayerDifference {
    /// Whether the part was added, removed or changed.
    pub fn status(&self) -> DiffStatus {
        match (&self.old, &self.new) {
            (None, _) => DiffStatus::Added,
            (_, None) => DiffStatus::Removed,
            _ => DiffStatus::Changed,
        }
    }
}
