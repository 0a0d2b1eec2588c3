//! A data or fragment block in the form that an image stores.

use crate::error::Result;
use crate::image::Image;
use crate::model::Block;

pub(crate) struct ReadyBlock {
    pub bytes: Vec<u8>,
    pub is_compressed: bool,
    /// Whether it comes from an image, and was not made for this one.
    pub is_copied: bool,
}

impl ReadyBlock {
    /// `compressed` is what an encoder made of `plain`.
    pub fn new(plain: &[u8], compressed: Option<Vec<u8>>) -> Self {
        let is_compressed = compressed.is_some();
        Self {
            bytes: compressed.unwrap_or_else(|| plain.to_vec()),
            is_compressed,
            is_copied: false,
        }
    }

    /// Reads a block that expands to `plain_len` bytes. Returns `None` if it has a length that Linux
    /// would refuse.
    pub fn copy(image: &Image<'_>, block: Block, plain_len: usize) -> Result<Option<Self>> {
        let len = block.stored_len as usize;
        if len > plain_len || len < plain_len && !block.compressed {
            return Ok(None);
        }
        let mut bytes = vec![0; len];
        image.window().read(&mut bytes, block.position, "a data block")?;
        Ok(Some(Self { bytes, is_compressed: block.compressed, is_copied: true }))
    }
}
