//! Pseudo definitions: entries and attributes that are described instead of found.

mod apply;
mod content;
mod link_chains;
mod load;
mod parse;
mod write;

pub(super) use apply::apply;
pub use load::PseudoDefinitions;
pub use write::PseudoFileOptions;
