//! Unified diffs: writing them, reading them, and applying them to bytes.
//!
//! A line is a slice that includes its ending, so that CRLF and a missing last newline need no
//! special case.

#[cfg(feature = "tools")]
mod align;
#[cfg(feature = "tools")]
mod hunk;
#[cfg(feature = "tools")]
mod merge;
#[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "serves optional modules"))]
mod names;
#[cfg(feature = "tools")]
mod parse;
#[cfg(feature = "tools")]
mod place;
#[cfg(feature = "tools")]
mod sections;
mod write;

pub(crate) use write::{MAX_TEXT_LEN, PatchWriter, is_text};
#[cfg(feature = "tools")]
pub(crate) use {
    merge::{LineHashes, merge},
    parse::{FileAction, FilePatch, Patch},
    place::{Misfit, apply},
};
