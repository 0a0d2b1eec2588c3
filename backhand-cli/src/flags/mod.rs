//! Command lines in the style of squashfs-tools: words behind one dash, with several spellings.
//!
//! A command is described once, by a [`Table`]. That feeds parsing, the help options (which every
//! table gets for free), and the `clap::Command` behind man pages and completions.

mod export;
mod given;
mod help;
mod man;
mod parse;
mod record;
mod table;

pub use given::{Arguments, Given};
pub use man::MAN_SOURCE;
pub use table::{Flag, Section, Table, Takes};
