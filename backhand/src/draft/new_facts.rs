//! What writing a firmware file has renewed, for programs.

use super::Firmware;
use crate::sync::lock;

impl Firmware<'_> {
    /// The values that the [notes](Self::notes) of the last write tell of, by name. dm-verity gives
    /// `root_hash`, `hash_offset` and `data_blocks`.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
    /// let image = backhand::Image::open(path)?;
    /// let firmware = backhand::Firmware::new(&image)?;
    /// firmware.dry_run(backhand::Editor::new(&image)?.writer_mut())?;
    /// for (name, value) in firmware.new_facts() {
    ///     println!("{name}={value}");
    /// }
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn new_facts(&self) -> Vec<(&'static str, String)> {
        lock(&self.stack.new_facts).clone()
    }
}
