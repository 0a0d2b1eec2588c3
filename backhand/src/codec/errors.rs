//! The errors that all codecs share.

use std::fmt::Display;

use crate::error::{BackhandError, Damage};
use crate::model::Compressor;

impl Compressor {
    pub(super) fn not_compiled_in(self) -> BackhandError {
        BackhandError::NotCompiledIn(self.name())
    }

    /// For a block that is sound, but asks for more than the decoder has.
    #[cfg(any(feature = "xz", feature = "xz-rust"))]
    pub(super) fn unsupported(self, reason: impl Display) -> BackhandError {
        BackhandError::Unsupported(format!("a block of {self} cannot be decoded here: {reason}"))
    }

    pub(super) fn undecodable(self, reason: impl Display) -> BackhandError {
        let fault = format!("a block does not decode as {self}: {reason}");
        BackhandError::damaged(Damage::Undecodable, fault)
    }
}
