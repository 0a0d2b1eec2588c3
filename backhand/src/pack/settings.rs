//! What the caller has asked for.

use super::Layout;
use crate::compression::{CompressionOptions, Compressor};
use crate::error::Result;
use crate::image::Image;
use crate::kind::Kind;
use crate::parallel::Parallelism;

/// A setting that is `None` is taken from the original image, or is the dialect's default.
#[derive(Debug, Clone)]
pub(crate) struct WriteSettings {
    pub kind: Option<Kind>,
    pub compression: Option<CompressionOptions>,
    pub declared: Option<Compressor>,
    pub block_size: Option<u32>,
    pub layout: Layout,
    pub time: u32,
    pub padding: u64,
    pub emit_options: bool,
    pub parallelism: Parallelism,
    pub memory_budget: usize,
    pub is_smallest: bool,
    /// Whether to make blocks anew that an edit could copy.
    pub recompresses: bool,
    /// What the tree's compressed spool was filled under, if it has one.
    pub spooled_under: Option<BlockSettings>,
}

/// All that decides how a plain block is stored.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct BlockSettings {
    pub kind: Kind,
    pub compression: CompressionOptions,
    pub block_size: u32,
    pub layout: Layout,
    pub is_smallest: bool,
}

impl Default for WriteSettings {
    fn default() -> Self {
        Self {
            kind: None,
            compression: None,
            declared: None,
            block_size: None,
            layout: Layout::default(),
            time: 0,
            padding: 4096,
            emit_options: true,
            parallelism: Parallelism::default(),
            memory_budget: 256 << 20,
            is_smallest: false,
            recompresses: false,
            spooled_under: None,
        }
    }
}

impl WriteSettings {
    pub fn of(image: &Image<'_>) -> Result<Self> {
        let superblock = image.superblock();
        // AVM stores no creation time, and the root's is the nearest thing to it.
        let has_time = !image.dialect().size_in_time;
        let time = if has_time { superblock.mod_time } else { image.root()?.header.mtime };
        Ok(Self { layout: Layout::of(superblock), time, ..Self::default() })
    }
}
