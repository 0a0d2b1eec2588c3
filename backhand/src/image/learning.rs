//! What an image's blocks have shown about their codec.

use std::sync::{Arc, Mutex};

use crate::codec::{BlockRole, Decoder};
use crate::error::BackhandError;
use crate::model::Block;

pub(super) enum Decoding {
    /// For a handle that one thread uses in a fixed order.
    Learning(Mutex<Decoder>),
    Fixed {
        /// What opening has shown.
        decoder: Decoder,
        /// What all blocks have shown, once that was needed.
        thorough: Mutex<Option<Arc<Decoder>>>,
    },
}

/// A compressed block and its first bytes.
pub(super) struct SampleBlock {
    pub role: BlockRole,
    pub block: Block,
    pub start: [u8; 64],
}

/// Some blocks from all over an image.
pub(super) struct SampleBlocks {
    pub blocks: Vec<SampleBlock>,
    /// What they have shown.
    pub decoder: Decoder,
    /// An error of the input, which may have hidden the blocks that tell the dialect.
    pub failure: Option<BackhandError>,
}
