//! Choosing entries by patterns. Three languages share one matcher:
//!
//! | Language | Used by | Type |
//! |---|---|---|
//! | Globs | every `backhand` subcommand | [`Glob`] |
//! | Paths to extract or leave out | `unsquashfs`, `sqfscat` | [`PathPattern`] in [`SelectOptions`] |
//! | Excludes | `mksquashfs`, `sqfstar` | [`PathPattern`] in the options of a build |
//!
//! In all of them a pattern is split at `/`, and each part matches one name.

mod clue_index;
pub(crate) mod excludes;
pub(crate) mod expand;
mod follow;
mod glob;
mod matcher;
mod part;
mod part_set;
mod path_pattern;
mod posix_regex;
mod scope;
mod selection;
mod wildcard;
mod xattr_filter;

pub use glob::Glob;
pub use part::PatternSyntax;
pub use path_pattern::PathPattern;
pub use posix_regex::PosixRegex;
pub use scope::GlobScope;
pub(crate) use scope::GlobSet;
pub use selection::{PathSelection, SelectOptions};
pub use xattr_filter::XattrFilter;
