//! Pseudo definitions: entries and attributes that are described instead of found.

mod apply;
mod load;
mod parse;

pub use load::Definitions;
pub use parse::{Action, Attributes, Definition, Node, Parsed, parse_definition, parse_file};
